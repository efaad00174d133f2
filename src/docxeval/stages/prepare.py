"""Read a dataset into the store that every later stage uses."""

import logging
from bisect import insort
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from docxeval.common.errors import InputError
from docxeval.common.files import write_json
from docxeval.documents.datasets.entry import SPLITS, Entry, reading
from docxeval.documents.datasets.formats import FORMATS
from docxeval.documents.datasets.loading import complete, side_by_side
from docxeval.documents.datasets.ocr_store import OcrStore
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.datasets.splits import rank
from docxeval.documents.datasets.tally import Tally
from docxeval.documents.document import Document
from docxeval.documents.prepared import SCANS, SCHEMA, Prepared, split_writers

log = logging.getLogger(__name__)

BATCH = 256  # rows written at once
SCAN_SIDE = 1000
TRUTH = {"cls": ["label"], "ser": ["tags"], "qa": ["question", "answers"]}


def run(folder: Path, selection: Selection, image_size: int, ocr: OcrStore) -> None:
    format = FORMATS.get(selection.format)
    tally = Tally(selection.task, format.labels if format else ())
    notes = list(selection.plan.notes)
    rows: dict[str | None, list[dict[str, Any]]] = {split: [] for split in SPLITS}
    first: list[tuple[int, Document]] = []  # of test, in the seeded order

    def convert(entry: Entry) -> tuple[Document, bytes, np.ndarray, int]:
        document, blank_words = complete(entry, ocr.words)
        for name in TRUTH[selection.task]:
            if getattr(document, name) is None:
                raise InputError(f"{entry.source} has no {name}, which the task {selection.task} needs.")
        with reading(entry.source):
            thumbnail = document.thumbnail(image_size)
        png = BytesIO()
        thumbnail.save(png, "PNG")
        return document, png.getvalue(), np.asarray(thumbnail).mean((0, 1)) / 255, blank_words

    with split_writers(folder, SPLITS) as writers:
        converted = side_by_side(convert, selection.entries(), selection.plan.kept, notes)
        for entry, (document, png, colour, blanks) in tqdm(converted, total=selection.plan.kept, disable=None):
            tally.add(document, colour, blanks, recognised=entry.ocr_page is not None)
            place = rank(selection.sampling.seed, document.id)
            batch = rows[entry.split]
            batch.append(vars(document) | {"image": png, "rank": place})
            if len(batch) == BATCH:
                writers[str(entry.split)].write(pa.RecordBatch.from_pylist(batch, SCHEMA))
                batch.clear()
            if entry.split == "test":
                insort(first, (place, document), key=lambda pair: pair[0])
                del first[SCANS:]
        for split in SPLITS:
            writers[split].write(pa.RecordBatch.from_pylist(rows[split], SCHEMA))
            if not tally.documents[split]:
                raise InputError(f"No {split} document of {selection.path} could be read. {notes[-1]}")

    for _, document in first:
        write_scan(document, Prepared(folder).scan_path(document.id))
    if format and format.matched_tags:
        notes.append(tally.tagged())
    summary = tally.summary(notes)
    write_json(folder / "summary.json", summary)
    log.info("%s: %s", folder.name, " ".join([f"{summary['documents']}.", *summary["notes"]]))


def write_scan(document: Document, path: Path) -> None:
    page = document.picture()
    page.thumbnail((SCAN_SIDE, SCAN_SIDE))
    path.parent.mkdir(exist_ok=True)
    page.save(path)
