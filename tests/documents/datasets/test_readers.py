import json
from collections import Counter

import dataset_samples as samples
import needs
import pytest

from docxeval.common.errors import InputError
from docxeval.documents.datasets import loading, read
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.matching import find_answer

BOX = (100, 100, 300, 300)


def sample(root, format):
    getattr(samples, format)(root)
    return list(read(root, format))


def fields(document):
    found = {}
    for word, tag in zip(document.words, document.tags, strict=True):
        if tag != "O":
            found.setdefault(tag[2:], []).append(word)
    return found


def test_funsd_skips_macos_twins_and_begins_an_entity_after_its_blank_word(tmp_path):
    train, test = sample(tmp_path, "funsd")
    assert (train.split, test.split, test.id) == ("train", "test", "b")
    assert test.words == ["Ship", "to", "page 1"]
    assert test.tags == ["B-QUESTION", "I-QUESTION", "O"]
    assert (test.segments, test.boxes) == ([0, 0, 2], [BOX] * 3)


def test_cord_clips_tilted_boxes_and_keeps_ids_apart(tmp_path):
    dev, train = sample(tmp_path, "cord")
    assert (dev.split, train.split) == ("validation", "train")
    assert dev.id != train.id
    assert dev.tags == ["B-MENU.SUB.NM", "I-MENU.SUB.NM", "B-SUB_TOTAL.TAX_PRICE"]
    assert dev.boxes[0] == (0, 100, 1000, 300)


def test_sroie_matches_misread_fields_and_the_total_on_its_own_row(tmp_path):
    (receipt,) = sample(tmp_path, "sroie")
    assert fields(receipt) == {
        "COMPANY": ["ACME", "SH0P"],
        "ADDRESS": ["1,", "HIGH", "ST,", "YORK"],
        "DATE": ["DATE:01/02/2019"],
        "TOTAL": ["RM9.00"],
    }
    assert receipt.boxes[:3] == [(0, 0, 222, 100), (278, 0, 500, 100), (0, 200, 125, 300)]
    assert "\ufffd" in receipt.words


def test_sroie_in_the_organisers_folders(tmp_path):
    for name in "X1", "X1(1)":
        samples.write(tmp_path / f"0325updated.task1train(626p)/{name}.txt", samples.SROIE_BOXES)
        samples.image(tmp_path / f"0325updated.task1train(626p)/{name}.jpg")
        samples.write(tmp_path / f"0325updated.task2train(626p)/{name}.txt", {"company": "ACME SHOP", "total": ""})
    samples.write(tmp_path / "text.task1_2-test（361p)/X2.txt", samples.SROIE_BOXES)
    samples.image(tmp_path / "task1_2_test(361p)/X2.jpg")
    train, test = read(tmp_path, "sroie")
    assert (train.id, train.split, fields(train)) == ("X1", "train", {"COMPANY": ["ACME", "SH0P"]})
    assert (test.id, test.split, test.tags) == ("X2", "test", None)


def test_wildreceipt_tells_ignore_from_background(tmp_path):
    _, receipt = sample(tmp_path, "wildreceipt")
    assert receipt.words == ["#", "9.00", "BYE"]
    assert (receipt.tags, receipt.boxes) == (["B-IGNORE", "B-TOTAL_VALUE", "O"], [BOX] * 3)


def test_scans_are_listed_by_their_whole_path(tmp_path):
    samples.rvl_cdip(tmp_path / "r")
    samples.tobacco3482(tmp_path / "t")
    entries = [*list_entries(tmp_path / "r", "rvl_cdip"), *list_entries(tmp_path / "t", "tobacco3482")]
    assert [(entry.ocr_page, entry.split, entry.load().label) for entry in entries] == [
        ("a/1+2.tif", "validation", "invoice"),
        ("b/1+2.tif", "validation", "letter"),
        ("ADVE/1", None, "ADVE"),
        ("Memo/t.83_t.84", None, "Memo"),
    ]


def test_doclaynet_splits_cells_and_reads_a_page_once(tmp_path):
    page, empty = sample(tmp_path, "doclaynet")
    assert (page.label, page.split, page.words) == ("patents", "validation", ["abcd", "efghi", "x"])
    assert page.boxes == [(100, 100, 300, 300), (350, 100, 600, 300), (200, 500, 250, 500)]
    assert (page.segments, empty.words) == ([0, 0, 1], [])


def test_docvqa_tests_on_validation_and_keeps_an_unmatched_question(tmp_path):
    found, hidden = sample(tmp_path, "docvqa")
    assert (found.split, found.answer_span, found.segments, found.boxes[0]) == ("test", (1, 3), [0, 1, 1, 1], BOX)
    assert (hidden.answers, hidden.answer_span) == (["0.28"], None)


@pytest.mark.parametrize(
    ("page", "answer", "span"),
    [
        ("19.00 9.001 1,9.00", "9.00", None),
        ("5% of 5", "5", (2, 2)),
        ("paid ($5).", "5", (1, 1)),
        ("theory of others", "the", None),
        ("in NewYork city", "new york", (1, 1)),
        ("a b", " ", None),
    ],
)
def test_an_answer_is_not_part_of_a_longer_word_or_number(page, answer, span):
    assert find_answer(page.split(), [answer]) == span


def test_folder(tmp_path):
    (page,) = sample(tmp_path, "folder")
    assert (page.boxes[0], page.label, page.tags, page.answer_span) == (BOX, "bill", ["O", "B-TOTAL"], (1, 1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wrods": []}, "wrods"),
        ({"tags": ["O"]}, "2 words and 1 tags"),
        ({"tags": ["O", "TOTAL"]}, "tags.1"),
        ({"split": "holdout"}, "holdout"),
        ({"box_units": "fraction"}, "box_units"),
        ({"box_units": "1000", "boxes": [[0, 0, 0.5, 0.5]] * 2}, "fraction"),
    ],
)
def test_folder_names_the_line_at_fault(tmp_path, changes, message):
    samples.folder(tmp_path, **changes)
    with pytest.raises(InputError, match=f"documents.jsonl:1.*{message}"):
        list(read(tmp_path, "folder"))


def test_pixels_do_not_pass_for_the_default_units(tmp_path):
    samples.image(tmp_path / "a.png", size=(827, 1169))
    line = {"image": "a.png", "words": ["a"], "boxes": [[10, 990, 50, 1100]]}
    samples.write_lines(tmp_path / "documents.jsonl", [line])
    with pytest.raises(InputError, match="box_units"):
        list(read(tmp_path, "folder"))
    samples.write_lines(tmp_path / "documents.jsonl", [line | {"box_units": "1000"}])
    assert next(read(tmp_path, "folder")).boxes == [(10, 990, 50, 1000)]


def test_questions_on_one_page_share_its_ocr(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(loading, "recognise", lambda page, lang: calls.append(page) or (["a"], [BOX], [0]))
    samples.image(tmp_path / "a.png")
    samples.write_lines(tmp_path / "documents.jsonl", [{"image": "a.png", "question": ask} for ask in "xyz"])
    assert ([page.words for page in read(tmp_path, "folder")], len(calls)) == ([["a"]] * 3, 1)


def test_the_manuals_folder_example_reads(tmp_path, pytestconfig):
    manual = (pytestconfig.rootpath / "docs/datasets.md").read_text(encoding="utf-8")
    example = manual.split("```json\n")[1].split("```")[0]
    samples.write(tmp_path / "documents.jsonl", example)
    for line in example.splitlines():
        samples.image(tmp_path / json.loads(line)["image"])
    assert [entry.load().label for entry in list_entries(tmp_path, "folder")] == ["invoice", None, None]


@pytest.mark.parametrize("saved", ["save_to_disk", "parquet"])
def test_huggingface_names_its_classes(tmp_path, saved, datasets):
    samples.image(tmp_path / "page.png")
    tags = datasets.List(datasets.ClassLabel(names=["O", "B-TOTAL"]))
    row = {"id": 0, "tokens": ["a", "9"], "bboxes": [BOX, BOX], "ner_tags": [0, 1], "label": 1, "box_units": "1000"}
    table = datasets.Dataset.from_list([row | {"image": {"bytes": (tmp_path / "page.png").read_bytes(), "path": None}}])
    table = table.cast_column("ner_tags", tags).cast_column("image", datasets.Image())
    table = table.cast_column("label", datasets.ClassLabel(names=["memo", "bill"]))
    if saved == "parquet":
        for split in "train", "validation":
            table.to_parquet(tmp_path / f"own/data/{split}-00000-of-00001.parquet")
    else:
        datasets.DatasetDict(train=table, dev=table).save_to_disk(tmp_path / "own")
    train, page = read(tmp_path / "own", "huggingface")
    assert (train.split, page.split, page.label, page.tags) == ("train", "validation", "bill", ["O", "B-TOTAL"])
    assert (page.boxes, page.picture().size) == ([BOX, BOX], (200, 100))
    assert train.id != page.id


@pytest.mark.parametrize("saved", ["save_to_disk", "parquet"])
def test_huggingface_tells_splits_from_names_as_datasets_does(tmp_path, saved, datasets):
    table = datasets.Dataset.from_list([{"words": [], "image": {"bytes": None, "path": "page.png"}}])
    expected = []
    for split, names in datasets.data_files.SPLIT_KEYWORDS.items():
        for name in names:
            if saved == "parquet":
                table.to_parquet(tmp_path / f"own/data/{name}-0.parquet")
            else:
                table.save_to_disk(tmp_path / "own" / name)
            expected.append(str(split))
    assert sorted(entry.split for entry in list_entries(tmp_path / "own", "huggingface")) == sorted(expected)


def test_a_damaged_image_in_a_table_names_its_row(tmp_path, datasets):
    table = datasets.Dataset.from_list([{"image": {"bytes": b"junk", "path": None}}])
    table.save_to_disk(tmp_path / "own")
    with pytest.raises(InputError, match="row 0 of train: its image is damaged"):
        list(read(tmp_path / "own", "huggingface"))


def test_a_damaged_parquet_file_is_named(tmp_path, datasets):
    samples.write(tmp_path / "own/train.parquet", b"PAR1 no")
    with pytest.raises(InputError, match="own"):
        list(read(tmp_path / "own", "huggingface"))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("funsd", 199),
        ("cord", 200),
        ("sroie", 160),
        ("wildreceipt", 202),
        ("rvl_cdip", 315),
        ("tobacco3482", 20),
        ("doclaynet", 72),
        ("docvqa", 29),
    ],
)
def test_every_real_sample_is_listed(name, count):
    assert len({entry.id for entry in list_entries(needs.folder("DOCXEVAL_DATA") / name, name)}) == count


def test_real_receipts_are_tagged():
    receipts = list(read(needs.folder("DOCXEVAL_DATA") / "sroie", "sroie"))
    tagged = Counter(name for receipt in receipts for name in fields(receipt))
    for name, least in {"TOTAL": 0.95, "DATE": 0.95, "COMPANY": 0.9, "ADDRESS": 0.9}.items():
        assert tagged[name] >= least * len(receipts)
