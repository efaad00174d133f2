"""Words in a table: CSV as people and spreadsheets save it, and Tesseract's TSV."""

import csv
import re
from collections.abc import Iterator
from functools import cached_property

from docxeval.common.errors import InputError
from docxeval.documents.words.record import Pages, number

CORNERS, SIZED = ("left", "top", "right", "bottom"), ("left", "top", "width", "height")
LINE = ("blocknum", "parnum", "linenum")  # together they name a line in Tesseract's table
SYNONYMS = {"word": "text", "pagenum": "page", "pagenumber": "page"}
TITLE_LINES = 50  # the header is looked for this far down
EITHER_MARK = re.compile(r"-?[1-9]\d?([.,])\d{3}")  # 1,234 is a coordinate whichever way it is read
QUOTED = re.compile(r'"([^"]|"")*"')


def read_table(text: str) -> Pages:
    table, pages = _Table(text), Pages()
    for line, row in table.rows():
        try:
            _add_row(table, row, pages)
        except InputError as error:
            raise InputError(f"Line {line}: {error}") from None
    if not pages:  # a header alone is one blank page
        pages.new_page()
    wordless = not table.tesseract and not any(page.words for page in pages.values())  # Tesseract lists pictures so
    if wordless and any(row["left"] for _, row in table.rows()):
        raise InputError("It has boxes, but its column of text is empty.")
    return pages.from_one()


def _add_row(table: "_Table", row: dict[str, str], pages: Pages) -> None:
    page_number = row.get("page", 1)
    level = number(row["level"], "The level") if table.tesseract else 5
    if level == 1:
        page = pages.new_page(page_number)
        if not (table.number(row["left"]) or table.number(row["top"])):  # else only part of the image was read
            page.set_size(table.number(row["width"]), table.number(row["height"]))
    elif level == 5:
        page = pages.page(page_number)
        if row.get("pagewidth") or row.get("pageheight"):
            page.set_size(table.number(row.get("pagewidth", "")), table.number(row.get("pageheight", "")))
        if "\n" in row["text"] and {table.delimiter, "\t"} & set(row["text"]):
            raise InputError('A quotation mark runs over several rows. Write the word 20" as "20""".')
        if row["text"]:
            line = tuple(row.get(name, "").removesuffix(".0") for name in LINE) if "linenum" in row else None
            page.add(row["text"], [table.number(row[side]) for side in table.sides], line, table.sides == SIZED)


class _Table:
    """The rows under a header, wherever it is and whatever separates its cells."""

    def __init__(self, text: str) -> None:
        self.lines = re.split(r"\r\n|\r|\n", text)  # splitlines() would also split at characters within words
        self.start, self.delimiter, self.names, self.sides = self._header()
        self.tesseract = "level" in self.names and self.sides == SIZED
        for name in ("text", "page", *self.sides):
            if self.names.count(name) > 1:
                raise InputError(f"Its header has the column '{name}' twice.")

    def _header(self) -> tuple[int, str, list[str], tuple[str, ...]]:
        for index, line in enumerate(self.lines[:TITLE_LINES]):
            for delimiter in ",;\t|":
                names = _names(line.split(delimiter))
                for sides in (CORNERS, SIZED):
                    if {"text", *sides} <= set(names):
                        return index + 1, delimiter, names, sides
        raise InputError(
            "It is not JSON, hOCR or ALTO, and has no header with the columns text, left, top, right and bottom "
            "(or width and height)."
        )

    @cached_property
    def _quoting(self) -> bool:
        """Tesseract quotes nothing, but a spreadsheet or pandas that saves its table again does."""
        if self.delimiter != "\t" or '"' in self.lines[self.start - 1]:
            return True
        cells = [cell for line in self.lines[self.start :] if '"' in line for cell in line.split("\t") if '"' in cell]
        needed = any('""' in cell[1:-1] or ("," in cell and not self.tesseract) for cell in cells)
        return needed and all(QUOTED.fullmatch(cell) for cell in cells)

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row that has content, with its line number."""
        reader = csv.reader(
            (line + "\n" for line in self.lines[self.start :]),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self._quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
        )
        try:
            for written in reader:
                line, cells = self.start + reader.line_num, [cell.strip() for cell in written]
                if any(cells[len(self.names) :]):
                    raise InputError(f"Line {line} has more cells than the header. Quote a word with a separator.")
                if any(cells) and not (_names(cells[:1]) == self.names[:1] and _names(cells) == self.names):
                    yield line, dict(zip(self.names, cells + [""] * len(self.names), strict=False))
        except csv.Error as error:
            raise InputError(f"Line {self.start + reader.line_num} cannot be read: {error}.") from None

    def number(self, cell: str) -> float:
        """A coordinate, with a decimal point or comma and any grouping of thousands."""
        if cell.isdecimal():
            return number(cell, "A coordinate")
        digits = re.sub(r"[\s'’]", "", cell).replace("−", "-")
        mark = self._decimal_mark if EITHER_MARK.fullmatch(digits) else _last_mark(digits)
        if mark is None and EITHER_MARK.fullmatch(digits):
            raise InputError(f"{cell} may be a decimal or thousands. Save numbers without a thousands separator.")
        return number(digits.replace("." if mark == "," else ",", "").replace(",", "."), "A coordinate")

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark of the first coordinate that can be read in only one way."""
        cells = (row[side] for _, row in self.rows() for side in self.sides)
        return next((mark for cell in cells if not EITHER_MARK.fullmatch(cell) and (mark := _last_mark(cell))), None)


def _names(cells: list[str]) -> list[str]:
    names = (re.sub(r"[\W_]", "", cell.lower()) for cell in cells)
    return [SYNONYMS.get(name, name) for name in names]


def _last_mark(cell: str) -> str | None:
    return next((letter for letter in reversed(cell) if letter in ".,"), None)
