"""Snakemake's command line for this package's workflow, wherever it is installed."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from snakemake.cli import get_profile_dir

from docxeval.files import WORKFLOW

PROFILE_OPTIONS = ("--profile", "--workflow-profile")


def _profile(name: str) -> str:
    """The workflow's own profile of that name, unless Snakemake finds one of the user's."""
    own = WORKFLOW / "profiles" / Path(name).name
    return (
        str(own) if name in (own.name, f"profiles/{own.name}") and own.is_dir() and not get_profile_dir(name) else name
    )


def snakemake_arguments(arguments: Sequence[str]) -> list[str]:
    complete = ["--snakefile", str(WORKFLOW / "Snakefile")]
    for argument in arguments:
        option, _, value = argument.partition("=")
        if complete[-1] in PROFILE_OPTIONS:
            complete.append(_profile(argument))
        elif option in PROFILE_OPTIONS and value:
            complete += [option, _profile(value)]
        else:
            complete.append(argument)
    return complete


def run_snakemake(arguments: Sequence[str]) -> NoReturn:
    """Become Snakemake, so that signals and the exit status are its own."""
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)])
