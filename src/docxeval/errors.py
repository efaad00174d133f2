"""The one error that is shown to users without a traceback."""


class InputError(ValueError):
    """A file, model or setting that cannot be used. The message names it and says what to do."""
