"""Follow the content of the files that a run takes from its user: a dataset's, or a model's.

Dates miss a file that is moved in, and take a copy for a change. So every file is hashed once, and again whenever its
size, time of modification or time of change differs. No program can set the last.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel
from tqdm import tqdm

from docxeval.common.errors import InputError
from docxeval.common.files import read_json, write_json
from docxeval.common.seeds import digest
from docxeval.documents.datasets.inventory import found_files, named_files

MODEL_SUFFIXES = (".safetensors", ".bin", ".json", ".txt", ".model")
TRAINING_LOGS = ("training_args.bin", "trainer_state.json", "training.json", "provenance.json", "_results.json")


def fingerprint_in(store: Path) -> dict[str, str]:
    """The `first` and `last` paths at which a run read a folder, and the hash of its `content`. Empty if it has not."""
    return read_json(path) if (path := store / "fingerprint.json").exists() else {}


class Source(BaseModel):
    """A folder of the user's, and the place where a run keeps what it knows of it."""

    path: Path
    format: str | None  # None for a model
    store: Path

    def known(self) -> dict[str, str]:
        return fingerprint_in(self.store)

    def content(self) -> str | None:
        """The hash as planning left it. Only the first job that needs it reads the files."""
        return self.known().get("content") or self.refresh()

    def refresh(self) -> str | None:
        """The hash of the content. A folder that has gone keeps its last, and so outdates nothing."""
        if not self.path.is_dir():
            return self.known().get("content")
        self.store.mkdir(parents=True, exist_ok=True)
        with FileLock(self.store / "lock"):  # a dataset's OCR jobs start together
            known = self.known()
            if content := self._hash_all():
                now = {"first": known.get("first", str(self.path)), "last": str(self.path), "content": content}
                if now != known:
                    write_json(self.store / "fingerprint.json", now)
        return content or known.get("content")

    def files(self) -> list[Path]:
        """Those that `refresh` last found."""
        return [self.path / name for name in self._cache()["files"]]

    def _hash_all(self) -> str | None:
        if not (found := self._statuses(self._found())):
            return None
        cache = self._cache()
        named = cache["named"] if found == cache["found"] else self._named()
        statuses = found | self._statuses(named)
        if statuses != cache["files"] or named != cache["named"]:
            kept = zip(cache["files"].items(), cache["hashes"], strict=True)
            hashes = {name: hash for (name, status), hash in kept if status == statuses.get(name)}
            unread = [name for name in statuses if name not in hashes]
            about = f"Reading {self.path}, to know when its content changes"
            hashes |= {name: self._hash(name) for name in tqdm(unread, about, unit="file", delay=2, mininterval=2)}
            cache = {"found": found, "named": named, "files": statuses, "content": digest(hashes)}
            write_json(self.store / "files.json", cache | {"hashes": [hashes[name] for name in statuses]})
        return str(cache["content"])

    def _cache(self) -> dict[str, Any]:
        try:
            return read_json(self.store / "files.json")
        except (FileNotFoundError, InputError):  # it only saves time
            return {"found": {}, "named": [], "files": {}, "hashes": []}

    def _found(self) -> list[str]:
        if self.format:
            return found_files(self.path, self.format)
        names = (path.name for path in self.path.glob("[!.]*"))
        return [name for name in names if name.endswith(MODEL_SUFFIXES) and not name.endswith(TRAINING_LOGS)]

    def _named(self) -> list[str]:
        try:
            return named_files(self.path, self.format) if self.format else []
        except InputError:  # the index has changed, so `prepare` runs and says what is wrong with it
            return []

    def _statuses(self, names: Iterable[str]) -> dict[str, str]:
        """Of those files that exist. Joining strings takes a fraction of the time that Paths do."""
        statuses, folder = {}, str(self.path)
        for name in names:
            try:
                status = os.stat(os.path.join(folder, name))  # noqa: PTH116, PTH118
            except (OSError, ValueError):
                continue
            statuses[name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return statuses

    def _hash(self, name: str) -> str:
        content = hashlib.sha256()
        try:
            with (self.path / name).open("rb", buffering=0) as file:
                while block := file.read(1 << 16):  # hashlib.file_digest clears a large buffer for each small file
                    content.update(block)
        except OSError:
            return "unreadable"
        return content.hexdigest()[:16]
