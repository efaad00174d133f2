"""What an output was made from, stored with it so that it goes wherever the output is copied."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from docxeval.common.files import read_json, write_json
from docxeval.stages.fingerprint import Source

NAME = "provenance.json"


class Recipe(BaseModel):
    """What a job is to make its output from. No value is a path, since those differ between machines."""

    output: Path
    values: dict[str, Any] = {}
    sources: dict[str, Source] = {}


class Provenance(BaseModel):
    """What a job made its output from."""

    values: dict[str, Any] = {}  # the recipe's
    contents: dict[str, str | None] = {}  # the hash of each of its sources
    missing: list[str] = []  # the optional analyses that failed

    @classmethod
    def of(cls, output: Path) -> "Provenance | None":
        return cls(**read_json(path)) if (path := _place(output)).exists() else None

    def save(self, output: Path) -> None:
        if self.values or self.contents or self.missing:
            write_json(_place(output), self.model_dump())
        else:
            _place(output).unlink(missing_ok=True)


def _place(output: Path) -> Path:
    return output / NAME if output.is_dir() else output.with_suffix(f".{NAME}")
