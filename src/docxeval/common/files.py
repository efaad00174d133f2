"""Where the workflow's own files are, and how results are written so that a crash leaves no half file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from docxeval.common.errors import InputError

FORMAT = 2  # of everything stored: parts, setting folders and explanations.json

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout keeps it at the top level.
WORKFLOW = _PACKAGE / "workflow" if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once it is written in full."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_format(found: int, path: Path) -> None:
    """Refuse a file from a later release."""
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, and this release reads up to {FORMAT}. Upgrade docxeval.")


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Store a record with its format version."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, **content}, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """Read a record that `write_json` stored."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run again.") from error
    check_format(content.pop("format"), path)
    return content
