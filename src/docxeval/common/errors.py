"""The errors that are shown to users without a traceback."""

from collections.abc import Mapping


class InputError(ValueError):
    """A file, model or setting that cannot be used. The message names it and says what to do."""


class UnsupportedError(InputError):
    """A method or metric needs what the model lacks, and is skipped. The message is a clause that says why."""


class ServerError(InputError):
    """A served model cannot be asked, so no later page would fare better."""


def skipping(skipped: Mapping[str, str]) -> list[str]:
    """From why each method or metric is skipped, a sentence for each reason."""
    names = {reason: [name for name in skipped if skipped[name] == reason] for reason in skipped.values()}
    return [
        f"{own[0]} is skipped: {reason}." if len(own) == 1 else f"Each of {', '.join(own)} is skipped: {reason}."
        for reason, own in names.items()
    ]
