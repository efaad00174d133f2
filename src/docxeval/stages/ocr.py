"""Recognise the words on one shard of the pages that come without any."""

import json
import logging
from contextlib import closing
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from docxeval.common.errors import InputError
from docxeval.common.files import write_json
from docxeval.documents.datasets.entry import reading
from docxeval.documents.datasets.ocr_store import OcrStore
from docxeval.documents.datasets.selection import Selection
from docxeval.documents.images import open_page
from docxeval.documents.ocr import recognise
from docxeval.stages.reuse import counterparts

log = logging.getLogger(__name__)


def run(done: Path, selection: Selection, ocr: OcrStore, shard: int) -> None:
    entries = (entry for entry in selection.entries() if entry.ocr_page and ocr.shard_of(entry.ocr_page) == shard)
    root, pages = ocr.folder.parents[1], 0
    others = [ocr.model_copy(update={"folder": folder}) for folder in counterparts(root, ocr.folder)]
    with closing(ocr.open_for_writing(shard)) as database:
        for entry in tqdm(entries, unit="page", disable=None):
            try:
                with reading(entry.source):
                    image = entry.load().image or b""
                    key = ocr.key(image)
                    if database.execute("SELECT 1 FROM pages WHERE key = ?", [key]).fetchone():
                        continue
                    known = next(filter(None, (other.stored(str(entry.ocr_page), key) for other in others)), None)
                    words = known or json.dumps(recognise(open_page(image)[0], ocr.lang))
            except InputError as error:
                recognise(Image.new("RGB", (32, 32), "white"), ocr.lang)  # raises if the fault is not the page's
                log.warning("%s: %s", entry.id, error)  # prepare sees all shards, and decides if too many are lost
                continue
            database.execute("INSERT INTO pages VALUES (?, ?)", [key, words])
            pages += not known
    log.info("Recognised %d new pages.", pages)
    write_json(done, {"pages": pages})
