"""However an annotation file is damaged, a reader gives sound documents or an InputError that names a file."""

import json

import dataset_samples as samples
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docxeval.common.errors import InputError
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.loading import complete
from docxeval.documents.images import open_page

ODD = [None, "", " ", "\0", "\ud800", "x" * 300, "../..", 0, -1, 1e-320, 1e308, 10**400, float("nan"), [], [[]], {}]
VALUES = st.sampled_from(ODD) | st.text(max_size=4) | st.integers() | st.lists(st.floats(), max_size=8)


def places(value):
    """Every (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@st.composite
def damaged(draw, content):
    if content.startswith(b"{") and draw(st.integers(0, 3)):
        value = json.loads(content)
        container, key = draw(st.sampled_from(list(places(value))))
        if draw(st.integers(0, 3)):
            container[key] = draw(VALUES)
        else:
            del container[key]
        return json.dumps(value).encode()
    start = draw(st.integers(0, len(content)))
    junk = st.binary(max_size=4) | st.sampled_from([b"nan", b"1e999", b",", b"\n", b" ", b"[" * 5000, b"x" * 300])
    return content[:start] + draw(junk) + content[start + draw(st.integers(0, 9)) :]


def no_words(page, image):
    open_page(image)
    return [], [], []


@pytest.mark.parametrize(
    "format", ["funsd", "cord", "sroie", "wildreceipt", "rvl_cdip", "doclaynet", "docvqa", "folder"]
)
def test_a_damaged_file(tmp_path, format):
    getattr(samples, format)(tmp_path)
    files = sorted(path for path in tmp_path.rglob("[!.]*") if path.suffix in (".json", ".jsonl", ".txt"))

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.data())
    def check(data):
        path = data.draw(st.sampled_from(files))
        original = path.read_bytes()
        changed = data.draw(damaged(original))
        try:
            path.write_bytes(changed)
            documents = [complete(entry, no_words)[0] for entry in list_entries(tmp_path, format)]
        except InputError as error:
            assert str(tmp_path) in str(error)
            return
        finally:
            path.write_bytes(original)
        for document in documents:
            assert all(word.strip().encode() for word in document.words)
            assert all(0 <= left <= right <= 1000 >= bottom >= top >= 0 for left, top, right, bottom in document.boxes)

    check()
