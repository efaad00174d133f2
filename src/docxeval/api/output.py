"""Write into the user's folder: a page at a time, and never over a file that is not ours."""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from docxeval.common.errors import InputError
from docxeval.common.files import FORMAT
from docxeval.reporting import templates

MARK = "written by docxeval"  # near the start of each JSON file
DRAFTS = ".docxeval-writing"
AUDIT = "audit.json"


def check_free(out: Path, names: Collection[str]) -> None:
    """Refuse, before any work is done, a folder that cannot be written or that holds another's file by our names."""
    nearest = next(folder for folder in (out, *out.parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {out}: {nearest} is not a folder that you may write in.")
    for path in (out / name for name in names):
        if os.path.lexists(path) and not _is_ours(path, "Audit" if AUDIT in names else "Explanations"):
            raise InputError(
                f"{path} is not an earlier result of this command, so it is left as it is. Choose another --out."
            )


def _is_ours(path: Path, title: str) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        start = file.read(1024)
    if path.suffix == ".html":  # every command's page comes from the same templates, under its own title
        return templates.is_ours(path) and f"<title>{title} ".encode() in start
    return MARK.encode() in start[:100]


@contextmanager
def writing(out: Path) -> Iterator[None]:
    """Turn a full disk, or any other fault in writing, into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {out}: {error.strerror or error}. Any earlier result there is unchanged."
        ) from error


def write_together(out: Path, contents: Mapping[str, Iterable[str]]) -> None:
    """Write files by name, each given in pieces. None replaces an earlier one until all are whole."""
    check_free(out, contents)
    try:
        with writing(out):
            for name, parts in contents.items():
                templates.write(out / DRAFTS / name, parts)
            for name in contents:
                (out / DRAFTS / name).replace(out / name)
    finally:
        shutil.rmtree(out / DRAFTS, ignore_errors=True)  # with whatever a killed run left in it


def json_parts(content: dict[str, Any]) -> Iterator[str]:
    """Strict JSON in pieces. A value that is an iterator becomes a list, with one item in memory at a time."""
    yield json.dumps({"format": FORMAT, "note": MARK})[:-1]
    for key, value in content.items():
        yield f",\n{json.dumps(key)}: "
        if isinstance(value, Iterator):
            yield "["
            for number, item in enumerate(value):
                yield ("," if number else "") + "\n" + json.dumps(item, allow_nan=False)
            yield "\n]"
        else:
            yield json.dumps(value, allow_nan=False)
    yield "}\n"
