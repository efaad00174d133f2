"""The finished pages of a run that has not ended, kept in its own folder so that the same command can go on."""

import base64
import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from docxeval.api import page_json
from docxeval.api.explanation import FILES
from docxeval.api.output import writing
from docxeval.api.sources import file_hash
from docxeval.common.files import FORMAT, atomic
from docxeval.common.seeds import digest
from docxeval.documents.document import Document
from docxeval.reporting.standalone import Shown

FOLDER = ".docxeval-unfinished"
BESIDE_WEIGHTS = (".json", ".txt", ".model")  # a model's labels, tokenizer and baselines


def run_key(model: dict[str, Any], settings: dict[str, Any]) -> str:
    """A name for all that a run's results depend on, apart from the page."""
    beside = [file for file in sorted(Path(model["name"]).glob("*")) if file.suffix in BESIDE_WEIGHTS]
    return digest(FORMAT, model, settings, [file_hash(f) for f in beside if f.name not in FILES])


class Unfinished:
    """A file for each page, named by all that determines it. Iterating reads back the pages of this run."""

    def __init__(self, out: Path, model: dict[str, Any], settings: dict[str, Any]) -> None:
        self.out, self.folder = out, out / FOLDER
        self.shown = self.folder / "shown"  # exists while the result in `out` is that of an interrupted run
        self.pages: list[Path] = []
        self.run = run_key(model, settings)

    def _path(self, origin: dict[str, Any], document: Document) -> Path:
        return self.folder / f"{digest(self.run, origin, document.words, document.boxes, document.segments)}.json"

    def resume(self, origin: dict[str, Any], document: Document) -> Shown | None:
        """The page, if an earlier run finished it."""
        try:
            shown = _read(path := self._path(origin, document))
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None
        self.pages.append(path)
        return shown

    def add(self, origin: dict[str, Any], document: Document, shown: Shown) -> None:
        page, scan = shown
        content = {"page": page_json.to_json(page), "scan": base64.b64encode(scan or b"").decode()}
        with writing(self.out), atomic(path := self._path(origin, document)) as scratch:
            scratch.write_text(json.dumps(content, allow_nan=False), encoding="utf-8")
        self.pages.append(path)

    def __iter__(self) -> Iterator[Shown]:
        return map(_read, self.pages)

    def discard(self) -> None:
        """Remove these pages alone."""
        for path in self.pages:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # it holds another run's pages
            self.folder.rmdir()

    def clear(self) -> None:
        """Remove these pages, and those of any other interrupted run."""
        shutil.rmtree(self.folder)


def _read(path: Path) -> Shown:
    content = json.loads(path.read_bytes())
    return page_json.from_json(content["page"], {}, FORMAT), base64.b64decode(content["scan"]) or None
