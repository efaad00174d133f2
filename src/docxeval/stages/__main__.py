"""`python -m docxeval.stages STAGE ARGUMENTS --log FILE`: call the stage's `run` with arguments given as JSON."""

import argparse
import importlib
import json
import logging
import sys
from pathlib import Path

from pydantic import validate_call

from docxeval.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage")
    parser.add_argument("arguments", type=json.loads)
    parser.add_argument("--log", type=Path, required=True)
    options = parser.parse_args()

    log = logging.getLogger("docxeval")
    log.setLevel(logging.INFO)
    for handler in logging.StreamHandler(), logging.FileHandler(options.log, encoding="utf-8"):
        handler.setFormatter(logging.Formatter(f"%(asctime)s {options.stage}: %(message)s", "%H:%M:%S"))
        log.addHandler(handler)
    options.arguments.pop("version")  # it is there for Snakemake to compare
    try:
        validate_call(importlib.import_module(f"docxeval.stages.{options.stage}").run)(**options.arguments)
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, InputError | OSError))
        sys.exit(1)


if __name__ == "__main__":
    main()
