"""A user's own dataset, as people and their tools save it."""

import json

import pytest
from make_page import written_page
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents.datasets import read
from docxeval.documents.datasets.formats import list_entries

BOXES = [[60, 700, 180, 720], [400, 700, 560, 720]]
ROW = {"image": "scans/a.png", "words": ["Café", "84.20"], "boxes": BOXES, "tags": ["O", "B-TOTAL"]}
CLEAN = json.dumps(ROW | {"box_units": "1000", "label": "reçu", "split": "test"}, ensure_ascii=False) + "\n"
SAVED = {
    "clean": CLEAN.encode(),
    "a number as a word": CLEAN.replace('"84.20"', "84.20").encode(),
    "a number as the units": CLEAN.replace('"1000"', "1000").encode(),
    "a space after a tag": CLEAN.replace("TOTAL", "TOTAL ").encode(),
    "a no-break space before a label": CLEAN.replace("reçu", "\u00a0reçu").encode(),
    "a label as macOS spells it": CLEAN.replace("ç", "c\u0327").encode(),
    "a split with a capital": CLEAN.replace("test", "Test").encode(),
    "a path from Windows": CLEAN.replace("/", "\\\\").encode(),
    "UTF-8 from Notepad": CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture
def load(tmp_path):
    (tmp_path / "scans").mkdir()

    def rows(*content, image=None):
        (image or Image.new("1", (600, 800))).save(tmp_path / "scans/a.png")
        lines = (row if isinstance(row, bytes) else json.dumps(row).encode() + b"\n" for row in content)
        (tmp_path / "documents.jsonl").write_bytes(b"".join(lines))
        return list(read(tmp_path, "folder"))

    return rows


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(load, how):
    [page] = load(SAVED[how])
    assert (page.id, page.words, page.tags) == ("scans/a.png", ["Café", "84.20"], ["O", "B-TOTAL"])
    assert (page.label, page.split, page.boxes) == ("reçu", "test", list(map(tuple, BOXES)))


REFUSED = {
    "Save it as UTF-8": CLEAN.encode("cp1252"),
    "is empty": b"\r\n",
    ":1: it has NaN": CLEAN.replace('"Café"', "NaN").encode(),
    ":1: Invalid JSON": json.dumps(ROW, indent=2).encode(),
    ":2 has the tag 'Total', and an earlier one 'TOTAL'": (CLEAN + CLEAN.replace("TOTAL", "Total")).encode(),
    ":2 has the label 'Reçu'": (CLEAN + CLEAN.replace("reçu", "Reçu")).encode(),
    ":1: the boxes fit the image's pixels.*box_units": ROW,
    ":1: The boxes seem to be x, y, width": ROW | {"boxes": [[60, 700, 120, 20]] * 2, "box_units": "pixels"},
    ":1: 2 of 2 words lie outside": ROW | {"boxes": [[-90, -90, -10, -10]] * 2, "box_units": "pixels"},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(load, cause):
    with pytest.raises(InputError, match=rf"documents\.jsonl.*{cause}"):
        load(REFUSED[cause])


def test_an_empty_label_is_no_class(load):
    assert load(CLEAN.replace("reçu", "").encode())[0].label is None


def test_one_box_past_the_pixels_shows_the_units_of_all_rows(load):
    wide = ROW | {"id": "b", "boxes": [BOXES[0], [700, 900, 790, 920]]}
    assert load(ROW, wide)[0].boxes == list(map(tuple, BOXES))


@pytest.mark.parametrize("size", [(762, 1000), (1700, 2200)])
def test_the_writing_shows_the_units_of_boxes_that_fit_both(load, size):
    corner, pixels = written_page((550, 800), 20)
    image = Image.new("L", size, "white")
    image.paste(corner)
    row = {"image": "scans/a.png", "words": ["w"] * 20}
    scaled = (1000 * pixels / [*size, *size]).round().tolist()
    assert load(row | {"boxes": scaled}, image=image)[0].boxes == list(map(tuple, scaled))
    with pytest.raises(InputError, match="box_units"):
        load(row | {"boxes": pixels.tolist()}, image=image)


def test_a_table_in_pixels_is_refused_too(tmp_path, datasets):
    Image.new("1", (600, 800)).save(tmp_path / "a.png")
    table = datasets.Dataset.from_list([ROW | {"image": {"bytes": (tmp_path / "a.png").read_bytes(), "path": None}}])
    table.save_to_disk(tmp_path / "own")
    with pytest.raises(InputError, match=r"row 0 of train.*box_units"):
        list(read(tmp_path / "own", "huggingface"))


def test_a_default_id_holds_nothing_of_the_question(tmp_path):
    asked = [("a.png", "What does Ada Stone earn?"), ("b.png", "Who signed?"), ("a.png", "Is she ill?")]
    rows = [json.dumps({"image": image, "question": question}) for image, question in asked]
    (tmp_path / "documents.jsonl").write_text("\n".join(rows))
    ids = [entry.id for entry in list_entries(tmp_path, "folder")]
    assert ids == ["a.png, question 1", "b.png, question 1", "a.png, question 2"]
