"""A user's own files, page by page."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.documents import images, limits
from docxeval.documents.document import Document
from docxeval.documents.ocr import recognise
from docxeval.documents.pdf import PdfFile, is_pdf
from docxeval.documents.words import read_words
from docxeval.documents.words.record import Pages

# Phone photos that cannot be read are listed too, so that they are reported and not passed over.
SUFFIXES = {".pdf", ".heic", ".heif", ".avif", *images.SUFFIXES}


def find_files(paths: Iterable[Path | str]) -> list[Path]:
    """The named files, and the PDFs and images anywhere under the named folders, each once."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in SUFFIXES
            and not file.is_dir()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        if not inside:
            raise InputError(f"{path} holds no PDF or image. If it is a dataset, name its --format.")
        found += inside
    return list(dict.fromkeys(found))


def read_pages(
    path: Path | str,
    words: Path | str | None = None,
    lang: str | None = "eng",
    pages: Collection[int] | None = None,
    *,
    refused: Callable[[int, InputError], None] | None = None,
) -> Iterator[Document]:
    """Each page of a PDF or image, or those numbered in `pages` (from 1), read only when it is asked for.

    A page that cannot be read raises its error. Given `refused`, that is called with the page's number and the error
    instead, and the later pages follow. A fault of the whole file is always raised. With no `lang`, no words are read.
    """
    path = Path(path)
    with closing(open_file(path)) as file:
        limits.check_pages(path, len(file))
        numbers = range(1, len(file) + 1) if pages is None else sorted(set(pages))
        if absent := [number for number in numbers if not 1 <= number <= len(file)]:
            raise InputError(f"{path} has no page {absent[0]}: its pages are 1 to {len(file)}.")
        given = None if words is None else _given_words(Path(words), path, len(file), numbers)

        def read(number: int) -> Document:
            hidden = 0
            with _naming(path, number):
                if given is not None:
                    image, pixels = file.frame(number - 1)
                elif lang is None:
                    (image, _), texts, boxes, lines = file.frame(number - 1), [], [], []
                elif isinstance(file, PdfFile):
                    image, layer = file.read(number - 1, lang)
                    texts, boxes, lines, hidden = layer.words, layer.boxes, layer.lines, layer.hidden_words
                else:
                    image, _ = file.frame(number - 1)
                    texts, boxes, lines = recognise(image, lang)
            if given is not None:
                with _naming(words, number):
                    texts, boxes, lines = given[number].place(image, pixels)
            return Document(f"{path.name}#{number}", texts, boxes, lines, image, page=number, hidden_words=hidden)

        for number in numbers:
            try:
                document = read(number)
            except InputError as error:
                if refused is None:
                    raise
                refused(number, error)
            else:
                yield document


def open_file(path: Path) -> PdfFile | images.ImageFile:
    try:
        limits.check_file(path)
        return PdfFile(path) if is_pdf(path) else images.ImageFile(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def _given_words(words: Path, path: Path, count: int, wanted: Iterable[int]) -> Pages:
    given = read_words(words)
    if count == len(given) == 1:  # a page taken out of a longer document may keep its old number
        return Pages(enumerate(given.values(), 1))
    if max(given) > count:
        raise InputError(f"{words} has words for page {max(given)}, but {path} ends at page {count}.")
    if missing := [number for number in wanted if number not in given]:
        raise InputError(
            f"{words} has nothing for page {missing[0]} of the {count} in {path}. "
            "Give every page, and list a blank one with no words."
        )
    return given


@contextmanager
def _naming(file: object, number: int) -> Iterator[None]:
    """Say in which file and on which page a fault lies."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(file)):
            raise
        raise InputError(f"{file}, page {number}: {error}") from None
