"""A prepared dataset: a Hugging Face `datasets` store, written and memory-mapped with pyarrow alone.

Importing `datasets` would add a second or more to every job. `datasets.load_from_disk` opens the same folder.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
import pyarrow as pa

from docxeval.common.files import read_json
from docxeval.common.seeds import digest
from docxeval.documents.document import Document

SCANS = 32  # the first test documents keep a readable picture for the viewer
DATA_FILE = "data-00000-of-00001.arrow"
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "rank": pa.uint64(),  # its place in the seeded order; rows are stored in the source's order
        "words": pa.list_(pa.string()),
        "boxes": pa.list_(pa.list_(pa.int16(), 4)),
        "segments": pa.list_(pa.int32()),
        "image": pa.binary(),
        "label": pa.string(),
        "tags": pa.list_(pa.string()),
        "question": pa.string(),
        "answers": pa.list_(pa.string()),
        "answer_span": pa.list_(pa.int32()),
    }
)


class Split(Sequence[Document]):
    """One split's documents, in the seeded order."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self._table = pa.ipc.open_stream(pa.memory_map(str(folder / DATA_FILE))).read_all()
        self._order = np.argsort(self._table["rank"].to_numpy())

    def __len__(self) -> int:
        return len(self._order)

    @overload
    def __getitem__(self, index: int) -> Document: ...
    @overload
    def __getitem__(self, index: slice) -> list[Document]: ...
    def __getitem__(self, index: int | slice) -> Document | list[Document]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        (row,) = self._table.slice(self._order[index], 1).drop_columns("rank").to_pylist()
        row["boxes"] = [tuple(box) for box in row["boxes"]]
        row["answer_span"] = row["answer_span"] and tuple(row["answer_span"])
        return Document(**row, split=self.name)


class Prepared:
    """What the prepare stage wrote for one dataset."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`task`, `labels`, `documents` per split, `image_mean` and `notes`."""
        return read_json(self.folder / "summary.json")

    def split(self, name: str) -> Split:
        return Split(self.folder / name)

    def scan(self, id: str) -> bytes:
        """The page as a JPEG in its true proportions, for the first SCANS test documents."""
        return self.scan_path(id).read_bytes()

    def scan_path(self, id: str) -> Path:
        return self.folder / "scans" / f"{digest(id)}.jpg"


@contextmanager
def split_writers(folder: Path, names: Sequence[str]) -> Iterator[dict[str, pa.RecordBatchStreamWriter]]:
    """Lay out a store as `DatasetDict.save_to_disk` does, and yield a writer for each split's rows."""
    state: dict[str, Any] = {"_data_files": [{"filename": DATA_FILE}], "_fingerprint": None}
    state |= {"_format_columns": None, "_format_kwargs": {}, "_format_type": None, "_output_all_columns": False}
    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / "state.json").write_text(json.dumps(state | {"_split": name}))
        (folder / name / "dataset_info.json").write_text("{}")
    (folder / "dataset_dict.json").write_text(json.dumps({"splits": names}))
    writers = {name: pa.ipc.new_stream(str(folder / name / DATA_FILE), SCHEMA) for name in names}
    try:
        yield writers
    finally:
        for writer in writers.values():
            writer.close()
