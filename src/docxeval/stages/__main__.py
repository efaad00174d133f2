"""`python -m docxeval.stages STAGE ARGUMENTS --log FILE`: call the stage's `run` with arguments given as JSON.

`run` may return the names of the optional analyses that it had to leave out. They go into its output's provenance.
"""

import argparse
import importlib
import json
import logging
import sys
from pathlib import Path
from typing import Any

from pydantic import validate_call

from docxeval.common.errors import InputError
from docxeval.stages.provenance import Provenance, Recipe


def _taken_over(model: Path, wanted: Provenance, arguments: dict[str, Any]) -> bool:
    """Fine-tuning has no parts to share, so it is taken over whole."""
    from docxeval.stages import reuse  # it loads the whole plan, which the smallest jobs need not wait for

    return reuse.copied(Path(arguments["setting"]["root"]), model, wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage")
    parser.add_argument("arguments", type=json.loads)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--recipe", type=Recipe.model_validate_json, help="Store it with the output.")
    options = parser.parse_args()

    log = logging.getLogger("docxeval")
    log.setLevel(logging.INFO)
    for handler in logging.StreamHandler(), logging.FileHandler(options.log, encoding="utf-8"):
        handler.setFormatter(logging.Formatter(f"%(asctime)s {options.stage}: %(message)s", "%H:%M:%S"))
        log.addHandler(handler)
    options.arguments.pop("version")  # it is there for Snakemake to compare
    recipe: Recipe | None = options.recipe
    try:
        contents = {name: source.content() for name, source in recipe.sources.items()} if recipe else {}
        made = Provenance(values=recipe.values if recipe else {}, contents=contents)
        if not (recipe and options.stage == "finetune" and _taken_over(recipe.output, made, options.arguments)):
            run = importlib.import_module(f"docxeval.stages.{options.stage}").run
            made.missing = validate_call(run)(**options.arguments) or []
        if recipe:
            made.save(recipe.output)
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, InputError | OSError))
        sys.exit(1)


if __name__ == "__main__":
    main()
