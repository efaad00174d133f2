"""Snakemake's command line for this package's workflow, wherever it is installed."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from snakemake.cli import get_profile_dir, parse_args, parse_config
from snakemake.settings.types import ConfigSettings
from snakemake_interface_common.exceptions import WorkflowError

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.settings.config import check_names
from docxeval.stages.plan import Plan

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


def read_arguments(arguments: Sequence[str]) -> tuple[Plan, int | None]:
    """The plan and the cores of the run that these arguments would start. It enters their --directory."""
    _, options = parse_args(snakemake_arguments(arguments))
    try:
        changes = ConfigSettings(parse_config(options.config), options.configfile).overwrite_config
    except (ValueError, OSError, WorkflowError) as error:
        raise InputError(str(error)) from error
    if options.directory and options.directory.is_dir():
        os.chdir(options.directory)
    plan = Plan(changes)
    if datasets := [target for target in options.targets if target not in ("all", "finetune")]:
        check_names("dataset", datasets, plan.settings.dataset_settings)
        plan = Plan(changes | {"datasets": datasets})
    plan.check_names()
    return plan, options.cores


def run_snakemake(arguments: Sequence[str]) -> NoReturn:
    """Become Snakemake, so that signals and the exit status are its own."""
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)])
