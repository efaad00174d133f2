"""A user's own dataset in Hugging Face `datasets`: a folder from `save_to_disk`, or parquet files."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from docxeval.common.errors import InputError
from docxeval.documents.datasets.entry import SPLIT_NAMES, Entry, reading, visible
from docxeval.documents.datasets.record import TAGS, Record
from docxeval.documents.datasets.rows import Row, checked_entries

MARKS = ("dataset_dict.json", "state.json", "*.parquet", "*/*.parquet")


@contextmanager
def loading(source: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # datasets, pyarrow and the Hub's client each have their own types
        raise InputError(f"Cannot load {source} with `datasets`: {error.__cause__ or error}") from error


def tables(root: Path) -> dict[str, Any]:
    import datasets

    with loading(root):
        if (root / "dataset_dict.json").exists() or (root / "state.json").exists():
            loaded = datasets.load_from_disk(str(root))
            return loaded if isinstance(loaded, dict) else {SPLIT_NAMES.get(root.name, "train"): loaded}
        # Not load_dataset("parquet"), which reports each use to the Hub.
        files = defaultdict(list)
        for path in visible(root, "**/*.parquet"):
            names = re.findall("[a-z]+", str(path.relative_to(root)).lower())
            files[next((SPLIT_NAMES[name] for name in names if name in SPLIT_NAMES), "train")].append(str(path))
        return {split: datasets.Dataset.from_parquet(paths) for split, paths in files.items()}


def rows(table: Any, source: Path | str) -> Iterator[dict[str, Any]]:
    """Each row, with its image undecoded and class numbers turned into names. Unlabelled rows hold -1."""
    from datasets import ClassLabel, Image

    def name(feature: Any, number: int | None) -> str | None:
        return None if number is None or number < 0 else feature.int2str(number)

    if "image" not in table.column_names:
        raise InputError(f"{source} has no column `image`, only {', '.join(table.column_names)}.")
    features = table.features
    with loading(source):
        for row in table.with_format(None).cast_column("image", Image(decode=False)):
            for column in row.keys() & {"label", *TAGS}:
                inner = getattr(features[column], "feature", None)
                if isinstance(features[column], ClassLabel):
                    row[column] = name(features[column], row[column])
                elif isinstance(inner, ClassLabel) and row[column]:
                    row[column] = [name(inner, number) for number in row[column]]
            yield row


def entries(root: Path) -> Iterator[Entry]:
    return checked_entries(_records(root))


def _records(root: Path) -> Iterator[Row]:
    for split, table in tables(root).items():
        for number, row in enumerate(rows(table, root)):
            place = f"{root}, row {number} of {split}"
            with reading(place):
                record = Record.model_validate({"split": split} | row)
            stored = row["image"] or {}
            if stored.get("bytes"):
                image, page = stored["bytes"], hashlib.sha256(stored["bytes"]).hexdigest()
            elif stored.get("path"):
                image, page = root / stored["path"], stored["path"]
            else:
                raise InputError(f"{place} has no image.")
            yield Row(record, f"{split}/{record.id or number}", place, image, page)  # splits may number from 0 each
