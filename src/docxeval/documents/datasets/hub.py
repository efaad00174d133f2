"""Lay out a Hub copy of a dataset as its makers do, so that one reader serves both."""

import json
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm import tqdm

from docxeval.common.errors import InputError
from docxeval.documents.datasets.huggingface import loading, rows

Files = dict[str, bytes]  # by path within the dataset


def image_file(stem: str, row: dict[str, Any]) -> Files:
    content = row["image"]["bytes"]
    with Image.open(BytesIO(content)) as image:
        suffix = {"PNG": "png", "TIFF": "tif"}.get(image.format or "", "jpg")
    return {f"{stem}.{suffix}": content}


def cord(split: str, number: int, row: dict[str, Any]) -> Files:
    folder, name = "dev" if split == "validation" else split, f"receipt_{number:05}"
    return image_file(f"{folder}/image/{name}", row) | {f"{folder}/json/{name}.json": row["ground_truth"].encode()}


def sroie(split: str, number: int, row: dict[str, Any]) -> Files:
    lines = [
        ",".join(map(str, (left, top, right, top, right, bottom, left, bottom, " ".join(text.split()))))
        for text, (left, top, right, bottom) in zip(row["words"], row["bboxes"], strict=True)
    ]
    return image_file(f"{split}/img/{row['key']}", row) | {
        f"{split}/box/{row['key']}.txt": "\n".join(lines).encode(),
        f"{split}/entities/{row['key']}.txt": json.dumps(row["entities"]).encode(),
    }


def tobacco3482(split: str, number: int, row: dict[str, Any]) -> Files:
    return image_file(f"{row['label']}/{split}_{number:04}", row)


LAYOUTS: dict[str, Callable[[str, int, dict[str, Any]], Files]] = {
    layout.__name__: layout for layout in (cord, sroie, tobacco3482)
}


def export(name: str, format: str, folder: Path, cache: Path) -> None:
    """Write the files of the Hub dataset `name`. `datasets` keeps finished files, and runs no loading script."""
    from datasets import load_dataset

    with loading(name):
        for split, table in load_dataset(name, cache_dir=str(cache)).items():
            for number, row in enumerate(tqdm(rows(table, name), split, len(table), disable=None)):
                for file, content in LAYOUTS[format](split, number, row).items():
                    path = (folder / file).resolve()
                    if not path.is_relative_to(folder.resolve()):
                        raise InputError(f"{name} names {file}, which is outside the dataset's folder.")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
