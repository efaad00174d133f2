"""The pages to work on, from files, datasets or memory, one at a time."""

import hashlib
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from docxeval.common.errors import InputError
from docxeval.common.seeds import digest
from docxeval.documents.boxes import check_form
from docxeval.documents.datasets.entry import SPLITS, Entry, reading
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.loading import complete, recogniser
from docxeval.documents.document import Document, scale_box
from docxeval.documents.images import to_rgb
from docxeval.documents.lines import number_lines
from docxeval.documents.pages import find_files, open_file, read_pages
from docxeval.documents.words.folder import WordsFiles
from docxeval.settings.config import check_names

log = logging.getLogger(__name__)

File = str | Path
Files = File | Image.Image | Document | Sequence[File | Document] | None
Words = File | Sequence[str] | None
Boxes = Sequence[Sequence[float]] | None
Methods = str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
Pages = int | Collection[int] | None

ALL_SPLITS = "all"


class Listed(NamedTuple):
    """A dataset's document that is not read yet."""

    name: str
    entry: Entry


def many(value: Any) -> list:
    """A list, from one item, several or None."""
    if value is None:
        return []
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [item.item() if isinstance(item, np.generic) else item for item in items]


class Sources:
    """Gives (origin, page) pairs. A file or page that cannot be read is noted in `errors`, and the others go on."""

    def __init__(
        self,
        files: Files,
        words: Words,
        boxes: Boxes,
        lang: str,
        pages: Pages,
        format: str | None = None,
        split: str | None = None,
    ) -> None:
        self.lang, self.pages = lang, many(pages) or None
        self.reads_words = True  # an image model needs no OCR
        self.errors: list[dict[str, Any]] = []
        self.notes: list[str] = []  # sentences on what is left out on purpose
        self.items: list[Path | Document | Listed] = []
        self.words: WordsFiles | None = None
        self._ocr = recogniser(lang)
        if format is not None:
            if words is not None or boxes is not None or self.pages:
                raise InputError("A dataset brings its own pages and words, so leave out --words and --page.")
            self._list_datasets(many(files), format, split)
        elif split is not None:
            raise InputError("Only a dataset has splits, so name its --format too.")
        elif isinstance(words, str | Path) and boxes is None:
            self._list_files(files)
            if any(isinstance(item, Document) for item in self.items):
                raise InputError(f"{words} holds the words of files, and a Document has its own.")
            self.words = WordsFiles(Path(words), (item for item in self.items if isinstance(item, Path)))
        else:
            self._list_files(files if words is None and boxes is None else _with_words(files, words, boxes))

    def _list_files(self, files: Files) -> None:
        seen: set[Path] = set()
        for each in [files] if isinstance(files, str | Path | Document | Image.Image | None) else files:
            if isinstance(each, Document):
                self.items.append(each)
            elif not isinstance(each, str | Path):
                raise InputError("Give a file or folder, or `words` and `boxes` with or without an image.")
            else:
                try:
                    self.items += (found := [file for file in find_files([each]) if file not in seen])
                    seen.update(found)
                except InputError as error:
                    self.refuse(each, None, error)

    def _list_datasets(self, roots: list, format: str, split: str | None) -> None:
        """By default a dataset's training pages are left out if it has others, since a model flatters itself there."""
        if not all(isinstance(root, str | Path) for root in roots):
            raise InputError("With a `format`, give the folder of a dataset.")
        if split is not None:
            check_names("split", [split], [*SPLITS, ALL_SPLITS])
        for root in dict.fromkeys(map(Path, roots)):
            entries = list(list_entries(root, format))
            chosen = [entry for entry in entries if split in (entry.split, ALL_SPLITS)]
            if split is None:
                chosen = [entry for entry in entries if entry.split != "train"] or entries
                if left_out := len(entries) - len(chosen):
                    self.notes.append(
                        f"The training split of {root} is left out: {left_out:,} of {len(entries):,} documents. "
                        f"Pass --split {ALL_SPLITS} to include it."
                    )
                    log.warning("docxeval: %s", self.notes[-1])
            if not chosen:
                raise InputError(f"{root} has no document{f' in the split {split}' if split else ''}.")
            self.items += (Listed(f"{root}/{entry.id}", entry) for entry in chosen)

    def refuse(self, file: File, page: int | None, error: InputError) -> None:
        """Note that a page, or a whole file, is left out."""
        self.errors.append({"file": str(file), **({} if page is None else {"page": page}), "error": str(error)})

    def count(self) -> int:
        """How many pages there are to come."""
        total = sum(not isinstance(item, Path) for item in self.items)
        for path in (item for item in self.items if isinstance(item, Path)):
            with suppress(InputError):  # reading it will report the fault
                total += len(set(self.pages)) if self.pages else _page_count(path)
        return total

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Document]]:
        taken = False
        for item in self.items:
            try:
                for origin, page in self._read(item):
                    known = len(self.errors)
                    yield origin, page
                    taken |= len(self.errors) == known  # whoever took the page may have refused it
            except InputError as error:
                self.refuse(item.name if isinstance(item, Listed) else str(item), None, error)
        messages = dict.fromkeys(each["error"] for each in self.errors)
        if not taken:
            raise InputError("\n".join(messages) or "No document was given.")
        for message in messages:
            log.error("docxeval: %s", message)

    def _read(self, item: Path | Document | Listed) -> Iterator[tuple[dict[str, Any], Document]]:
        if isinstance(item, Document):
            yield _memory_origin(item), item
        elif isinstance(item, Listed):
            page, _ = complete(item.entry, self._ocr if self.reads_words else lambda name, image: ([], [], []))
            with reading(item.entry.source):
                origin = _memory_origin(page)  # which finds a damaged image too
            yield origin | {"file": item.name}, page
        else:
            yield from self._read_file(item)

    def _read_file(self, path: Path) -> Iterator[tuple[dict[str, Any], Document]]:
        about: dict[str, Any] = {}
        words, lang = self.words.of(path) if self.words else None, self.lang if self.reads_words else None
        for document in read_pages(path, words, lang, self.pages, refused=partial(self.refuse, path)):
            about = about or _about(path, words)  # only once reading has not refused the file
            yield {"file": str(path), "page": document.page, **about}, document


def _about(path: Path, words: Path | None) -> dict[str, Any]:
    hashes = {key: file_hash(file) for key, file in [("sha256", path), ("words_sha256", words)] if file}
    return {**hashes, "page_count": _page_count(path)}


def _page_count(path: Path) -> int:
    with closing(open_file(path)) as file:
        return len(file)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _memory_origin(document: Document) -> dict[str, Any]:
    content = hashlib.sha256(digest(document.words, document.boxes).encode())
    if document.image is not None:
        content.update(document.picture().tobytes())
    return {"file": document.id, "page": document.page or 1, "sha256": content.hexdigest()}


def _with_words(image: Files, words: Words, boxes: Boxes) -> Document:
    """One page from words and their boxes, which run 0..1000 as the models take them."""
    if words is None or boxes is None or isinstance(words, str | Path) or len(words) != len(boxes):
        raise InputError("`words` in memory must be a list, and `boxes` a list with one box for each word.")
    for number, (word, box) in enumerate(zip(words, boxes, strict=True)):
        if not isinstance(word, str):
            raise InputError(f"Word {number} is {word!r}, not text.")
        if len(box) != 4 or not all(0 <= value <= 1000 for value in box):
            raise InputError(f"The box of word {number} is {box}. Give left, top, right and bottom from 0 to 1000.")
    if len(boxes) and 0 < max(max(box) for box in boxes) <= 1:
        raise InputError("The boxes are fractions. Multiply them by 1000.")
    check_form(boxes)
    if not isinstance(image, Image.Image | None):
        raise InputError("Words in memory go with a PIL image or with none. For a file, give a words file.")
    placed = [scale_box([float(b[0]), float(b[2])], [float(b[1]), float(b[3])], 1000, 1000) for b in boxes]
    page = Document("memory", [str(word) for word in words], placed, number_lines(list(placed)))
    return page if image is None else replace(page, image=to_rgb(ImageOps.exif_transpose(image), False))
