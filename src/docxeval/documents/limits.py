"""How large a document may be. Each limit is checked as soon as its count is known."""

from pathlib import Path

from docxeval.common.errors import InputError

MAX_PIXELS = 150_000_000  # of one page; A3 at 600 dpi has 70 million
MAX_PAGES = 10_000
MAX_WORDS = 50_000  # on one page; a broadsheet has about 8,000
MAX_CHARACTERS = 1_000_000  # in the text layer of one page
MAX_DOCUMENT_BYTES = 2_000_000_000
MAX_WORDS_FILE_BYTES = 250_000_000  # a words file is parsed whole


def check_limit(subject: object, count: int, limit: int, unit: str, advice: str) -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise InputError(f"{subject} is too large: it has more than {limit:,} {unit}. {advice}")


def check_pages(subject: object, count: int) -> None:
    check_limit(subject, count, MAX_PAGES, "pages", "Split the file.")


def check_pixels(subject: object, width: int, height: int) -> None:
    check_limit(subject, width * height, MAX_PIXELS, "pixels", "Scale it down.")


def check_words(count: int) -> None:
    check_limit("The page", count, MAX_WORDS, "words", "Split it.")


def check_file(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> None:
    """Refuse a file that is missing, empty or too large."""
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"{path} does not exist.")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty (0 bytes). Copy or download it again.")
    check_limit(path, size, limit, "bytes", "Split the file.")
