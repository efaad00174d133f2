"""Which files belong to a page of a report, so that replacing the page removes all of them and nothing else."""

import hashlib
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from docxeval.common import files
from docxeval.common.errors import InputError
from docxeval.reporting import templates

PAGE = "index.html"
FILES = "_files"  # beside the page; no dataset's name starts with an underscore
RECORD = f"{FILES}/docxeval-contents.json"


@dataclass
class Contents:
    """What one page of a report holds."""

    dataset: str | None = None  # None for the page of a whole study
    documents: bool = True  # whether it may show page images and words
    names: list[str] = field(default_factory=list)  # of its files, within FILES

    @classmethod
    def of(cls, folder: Path) -> "Contents | None":
        """Of the report page in a folder, finished or not. None if there is none."""
        if (folder / RECORD).is_file():
            return cls(**files.read_json(folder / RECORD))
        return _from_links(folder) if (folder / PAGE).is_file() and templates.is_ours(folder / PAGE) else None

    def save(self, folder: Path) -> None:
        files.write_json(folder / RECORD, asdict(self))


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder / FILES).as_posix(): path for path in (folder / FILES).rglob("*") if path.is_file()}


def _from_links(folder: Path) -> Contents | None:
    """A page without a record, as release 0.1.0 wrote them, owns what it links to and the scans named by their hash."""
    text = (folder / PAGE).read_text(encoding="utf-8", errors="replace")
    if not (title := re.search(r"<h1>(?:Which explanations deserve trust\?|Explanations on (.+))</h1>", text)):
        return None  # the page of another command

    def is_own(name: str, path: Path) -> bool:
        if name.startswith("viewer/") and path.suffix == ".jpg":
            return path.stem == hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        return f'"{FILES}/{name}"' in text

    return Contents(title[1], names=[name for name, path in _files(folder).items() if is_own(name, path)])


def claim(folder: Path, name: str) -> Path:
    """The place for one of a page's files. It is recorded before it is written, so a crash leaves no stray file."""
    contents, path = Contents.of(folder) or Contents(), folder / FILES / name
    if name not in contents.names:
        if path.exists():
            raise InputError(f"{path} is not part of a report, and would be overwritten. Move it, and run again.")
        contents.names.append(name)
        contents.save(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def remove_page(folder: Path) -> None:
    """Delete the report page in a folder, if there is one, with its files and the folders that this empties."""
    if (contents := Contents.of(folder)) is None:
        return
    own = [path for name, path in _files(folder).items() if name in contents.names]
    drafts = folder.glob(f".[0-9]*.{PAGE}")  # a killed job leaves one
    pages = [page for page in (folder / PAGE, *drafts) if page.is_file() and templates.is_ours(page)]
    for path in *own, *pages, folder / RECORD:
        path.unlink(missing_ok=True)
    for parent in *{path.parent for path in own}, folder / FILES:
        with suppress(OSError):  # it holds something of the user's
            parent.rmdir()


def pages_in(top: Path) -> dict[Path, Contents]:
    """The report pages in a folder and in those directly under it, by their own folders."""
    return {folder: contents for folder in (top, *sorted(top.glob("*/"))) if (contents := Contents.of(folder))}
