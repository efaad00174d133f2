"""The rows of a user's own dataset, and the faults that show only when several are seen together."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from docxeval.common.errors import InputError
from docxeval.documents.boxes import CLEAR_LEAD, THOUSAND, on_writing
from docxeval.documents.datasets.entry import Entry
from docxeval.documents.datasets.record import Record
from docxeval.documents.images import open_page

SAMPLE = 30  # the first rows, from which the boxes' units are judged


class Row(NamedTuple):
    record: Record
    id: str
    place: str  # what an error names
    image: Path | bytes
    page: str  # the same for all rows with one image


def checked_entries(rows: Iterator[Row]) -> Iterator[Entry]:
    sample = list(islice(rows, SAMPLE))
    _check_units([row for row in sample if row.record.boxes and "box_units" not in row.record.model_fields_set])
    spellings: dict[tuple[str, str], str] = {}
    for record, id, place, image, page in chain(sample, rows):
        names = [("tag", tag[2:]) for tag in dict.fromkeys(record.tags or ())] + [("label", record.label or "")]
        for kind, name in names:
            if (first := spellings.setdefault((kind, name.casefold()), name)) != name:
                raise InputError(f"{place} has the {kind} {name!r}, and an earlier one {first!r}. Spell them alike.")
        yield record.entry(id, place, image, page)


def _check_units(rows: list[Row]) -> None:
    """Refuse boxes that would be read from 0 to 1000, but may be pixels. The writing on the pages decides."""
    lead, small = 0, False  # how many more boxes frame writing when they are read from 0 to 1000
    for row in rows:
        try:
            image, (width, height) = open_page(row.image)
        except (InputError, ValueError):
            continue  # it is reported when the document is read
        right, bottom = (max(max(box[axis::2]) for box in row.record.boxes) for axis in (0, 1))
        if right > 1.02 * width or bottom > 1.02 * height or not 1 < max(right, bottom) <= 1000:
            return  # they are not pixels, or are refused when the document is read
        scaled, as_pixels = on_writing(row.record.boxes, image, [THOUSAND, (width, height)])
        lead, small = lead + scaled - as_pixels, small or min(width, height) < 1000
        if abs(lead) >= 5 * CLEAR_LEAD:
            break
    if lead <= -CLEAR_LEAD or (small and lead < CLEAR_LEAD):  # on larger images, pixels would soon pass 1000
        raise InputError(
            f"Cannot read {rows[0].place}: the boxes fit the image's pixels, but would be read as 0 to 1000. "
            "Set box_units on every row, to pixels or to 1000."
        )
