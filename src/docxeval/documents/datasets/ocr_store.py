"""The words recognised so far: one SQLite file per shard, which a killed job leaves whole."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.documents.datasets.loading import Words
from docxeval.documents.datasets.splits import rank
from docxeval.documents.images import Source, open_page
from docxeval.settings.config import Section


class OcrStore(Section):
    """Pages are keyed by their bytes, so a changed image is read again and a changed sample is not."""

    folder: Path
    shards: int
    lang: str

    def shard_of(self, page: str) -> int:
        return rank("ocr", page) % self.shards

    def key(self, image: Source) -> str:
        if isinstance(image, Path):
            image = image.read_bytes()
        return f"{self.lang}:{hashlib.sha256(image if isinstance(image, bytes) else image.tobytes()).hexdigest()}"

    def path(self, shard: int) -> Path:
        return self.folder / f"{shard}.sqlite"

    def open_for_writing(self, shard: int) -> sqlite3.Connection:
        """A shard's table, begun again if its file is damaged. Each statement commits."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path(shard))) as database:
            try:
                sound = database.execute("PRAGMA quick_check").fetchone() == ("ok",)
            except sqlite3.OperationalError:  # locked or out of space, which says nothing against the file
                raise
            except sqlite3.DatabaseError:
                sound = False
        if not sound:
            self.path(shard).unlink()
        database = sqlite3.connect(self.path(shard), isolation_level=None)
        database.execute("CREATE TABLE IF NOT EXISTS pages (key TEXT PRIMARY KEY, words TEXT)")
        return database

    def stored(self, page: str, key: str) -> str | None:
        """A page's words as they are stored, if they are."""
        path = self.path(self.shard_of(page))
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
                row = database.execute("SELECT words FROM pages WHERE key = ?", [key]).fetchone()
        except sqlite3.DatabaseError:
            return None
        return row and row[0]

    def words(self, page: str, image: Source) -> Words:
        """What the OCR stage found on a page."""
        if (stored := self.stored(page, self.key(image))) is None:
            open_page(image)  # a damaged image is the likelier cause, and has its own message
            path = self.path(self.shard_of(page))
            raise InputError(f"{path} has no words for {page}. The OCR log says why, or else add `--forcerun ocr`.")
        words, boxes, segments = json.loads(stored)
        return words, [tuple(box) for box in boxes], segments
