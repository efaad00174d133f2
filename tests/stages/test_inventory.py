"""A run follows every file that a dataset's reader opens."""

import json

import dataset_samples as samples
import pytest

from docxeval.documents.datasets.formats import FORMATS, list_entries
from docxeval.stages.fingerprint import Source


def folder(root):
    samples.image(root / "scans/a.png")
    samples.write_lines(root / "documents.jsonl", [{"image": " scans\\a.png", "label": "memo"}])


def huggingface(root):
    import datasets

    samples.image(root / "scans/a.png")
    datasets.Dataset.from_dict({"image": ["scans/a.png"], "label": ["memo"]}).to_parquet(root / "train.parquet")


def read(root, format):
    documents = [entry.load() for entry in list_entries(root, format)]
    return [(document, document.image.read_bytes()) for document in documents]


@pytest.mark.parametrize("format", FORMATS)
def test_the_followed_files_alone_give_the_same_documents(tmp_path, format):
    root = tmp_path / "data"
    {"folder": folder, "huggingface": huggingface}.get(format, getattr(samples, format, None))(root)
    source, before = Source(path=root, format=format, store=tmp_path / "store"), read(root, format)
    content = source.refresh()
    for path in {path for path in root.rglob("*") if path.is_file()} - set(source.files()):
        path.unlink()
    assert read(root, format) == before
    assert source.refresh() == content
    before[0][0].image.write_bytes(b"another page")
    assert source.refresh() != content


def test_a_damaged_cache_costs_only_time(tmp_path):
    folder(tmp_path / "data")
    source = Source(path=tmp_path / "data", format="folder", store=tmp_path / "store")
    content = source.refresh()
    (source.store / "files.json").write_text("{")
    assert source.refresh() == content
    assert "scans/a.png" in json.loads((source.store / "files.json").read_text())["files"]
