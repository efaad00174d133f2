"""The user's own OCR, in any of seven formats, told apart by content."""

import json
import re
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.documents import limits
from docxeval.documents.words.json_formats import read_json_words
from docxeval.documents.words.markup import read_markup
from docxeval.documents.words.record import Pages
from docxeval.documents.words.table import read_table


def read_words(path: Path) -> Pages:
    """The words of at least one page, by page number."""
    try:
        limits.check_file(path, limits.MAX_WORDS_FILE_BYTES)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        pages = _parse(data)
        if not pages:
            raise InputError("It holds no page.")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: Line {line} is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return pages


def _parse(data: bytes) -> Pages:
    encoding = json.detect_encoding(data)
    start = data[:4096].decode(encoding, "ignore").lstrip()
    if start.startswith("<"):
        return read_markup(data, encoding)
    text = data.decode(encoding)
    return read_json_words(text) if re.match(r"{|\[\s*[]{[]", start) else read_table(text)
