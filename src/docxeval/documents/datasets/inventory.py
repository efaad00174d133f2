"""Which files a dataset's reader may open. Names are strings, since 400,000 Paths take seconds to make and sort."""

import glob
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from docxeval.documents.datasets import folder, huggingface, rvl_cdip, wildreceipt
from docxeval.documents.datasets.entry import lines, reading
from docxeval.documents.datasets.formats import FORMATS
from docxeval.documents.images import SUFFIXES
from docxeval.settings.config import MADE_FROM

READ = (*SUFFIXES, ".json", ".jsonl", ".txt", ".arrow", ".parquet")
SAVED = ("state.json", "dataset_info.json", "data-*.arrow")  # of one split, by `save_to_disk`
PATTERNS = {
    "funsd": ("t*ing_data/*/*",),
    "cord": ("*/json/*", "*/image/*"),
    "sroie": ("*/**",),
    "wildreceipt": ("class_list.txt", "train.txt", "test.txt"),
    "rvl_cdip": ("labels/*",),
    "tobacco3482": ("*/*",),
    "doclaynet": ("COCO/*", "JSON/*", "PNG/*"),
    "docvqa": ("**",),
    "folder": (folder.INDEX,),
    "huggingface": ("dataset_dict.json", *SAVED, *(f"*/{name}" for name in SAVED), "**/*.parquet"),
}
PATTERNS |= {made: PATTERNS[name] for made, name in MADE_FROM.items()}


def _folder_images(root: Path) -> Iterator[str]:
    for _, text in lines(root / folder.INDEX):
        if isinstance(line := json.loads(text), dict):
            yield folder.image_name(str(line.get("image")))


def _table_images(root: Path) -> Iterator[str]:
    for table in huggingface.tables(root).values():
        for row in huggingface.rows(table, root):
            if (image := row["image"]) and not image.get("bytes") and image.get("path"):
                yield image["path"]


# These formats name their images, which may lie anywhere, and among files that are no part of the dataset.
IMAGES: dict[str, Callable[[Path], Iterator[str]]] = {
    "wildreceipt": lambda root: (entry.id for entry in wildreceipt.entries(root)),
    "rvl_cdip": lambda root: (f"images/{entry.id}" for entry in rvl_cdip.entries(root)),
    "folder": _folder_images,
    "huggingface": _table_images,
}


def _within(path: Path, format: str, names: Callable[[Path], Iterator[str]]) -> Iterator[str]:
    for root in FORMATS[format].roots(path):
        prefix = "" if root == path else f"{root.name}/"
        yield from (name if name.startswith("/") else prefix + name for name in names(root))


def found_files(path: Path, format: str) -> list[str]:
    """The files that are found by their place, relative to `path`."""

    def matches(root: Path) -> Iterator[str]:
        for pattern in PATTERNS[format]:
            yield from glob.iglob(pattern, root_dir=root, recursive=True)  # noqa: PTH207

    return [name for name in _within(path, format, matches) if name.lower().endswith(READ)]


def named_files(path: Path, format: str) -> list[str]:
    """The further files that those name, relative to `path`. Listing them means reading the former."""
    with reading(path):
        return list(_within(path, format, IMAGES[format])) if format in IMAGES else []
