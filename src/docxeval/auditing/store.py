"""The finished work of an audit that has not ended, so that the same command can go on."""

import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from docxeval.api.output import writing
from docxeval.auditing.scene import Sheet
from docxeval.common.files import atomic
from docxeval.common.seeds import digest

FOLDER = ".docxeval-unfinished-audit"


class Store:
    """A file for each piece of work, named by all that determines it."""

    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / FOLDER

    def once(self, compute: Callable[[], Any], *determinants: object) -> Any:
        """The result as JSON gives it back, whether it is new or not."""
        path = self.folder / f"{digest(*determinants)}.json"
        try:
            return json.loads(path.read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            text = json.dumps(compute(), allow_nan=False)
        with writing(self.out), atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
        return json.loads(text)

    def shelved(self, sheet: Sheet) -> Sheet:
        """The page with its image on disk, so that many can be held."""
        if sheet.document.image is None or isinstance(sheet.document.image, Path):
            return sheet
        with writing(self.out), atomic(path := self.folder / f"{sheet.key}.png") as scratch:
            sheet.document.picture().save(scratch, "PNG", compress_level=1, exif=b"")
        return Sheet(sheet.origin, replace(sheet.document, image=path))

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
