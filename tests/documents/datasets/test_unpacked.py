"""DocVQA and SROIE as their organisers' archives unpack."""

import shutil
from dataclasses import replace

import dataset_samples as samples
import needs
import pytest

from docxeval.common.errors import InputError
from docxeval.documents.datasets import docvqa, read
from docxeval.documents.datasets.formats import list_entries

PARTS = "spdocvqa_qas", "spdocvqa_images", "spdocvqa_ocr"


def contents(root, format):
    entries = list(list_entries(root, format))
    pages = [entry.load() for entry in entries]
    return [(e.split, e.ocr_page, replace(p, image=p.image.read_bytes())) for e, p in zip(entries, pages, strict=True)]


def unpack(source, root, folders):
    for part, folder in zip(PARTS, folders, strict=True):
        shutil.copytree(source / part, root / folder, dirs_exist_ok=True, copy_function=shutil.copyfile)


@pytest.mark.parametrize(
    "folders",
    [
        (".", ".", "."),
        ("spdocvqa_qas", ".", "."),
        ("spdocvqa_qas", "spdocvqa_images", "."),
        ("annotations", "images", "ocr"),
        ("spdocvqa_qas", "spdocvqa_images", "spdocvqa_images"),
        ("spdocvqa_qas", "spdocvqa_images", "spdocvqa_ocr/spdocvqa_ocr"),
        ("DocVQA", "DocVQA", "DocVQA"),
    ],
    ids=" ".join,
)
def test_docvqa_is_the_same_wherever_its_archives_were_unpacked(tmp_path, folders):
    samples.docvqa(tmp_path / "tidy")
    unpack(tmp_path / "tidy", tmp_path / "loose", folders)
    found = contents(tmp_path / "loose", "docvqa")
    assert found == contents(tmp_path / "tidy", "docvqa")
    assert found[0][2].words[0] == "8.28"


def test_real_docvqa_without_folders(tmp_path):
    real = needs.folder("DOCXEVAL_DATA") / "docvqa"
    unpack(real, tmp_path, "...")
    assert contents(tmp_path, "docvqa") == contents(real, "docvqa")


def test_docvqa_of_2020(tmp_path):
    samples.docvqa(tmp_path / "tidy")
    unpack(tmp_path / "tidy", tmp_path / "old", ("val", "val/documents", "val/ocr_results"))
    (tmp_path / "old/val/val_v1.0_withQT.json").rename(tmp_path / "old/val/val_v1.0.json")
    assert contents(tmp_path / "old", "docvqa") == contents(tmp_path / "tidy", "docvqa")


def test_tesseract_replaces_docvqas_ocr_only_on_request(tmp_path):
    samples.docvqa(tmp_path / "docvqa")
    (tmp_path / "docvqa/spdocvqa_ocr/doc_1.json").rename(tmp_path / "doc_1.json")
    with pytest.raises(InputError, match=r"no OCR file for 1 of them, such as doc_1.*spdocvqa_ocr.*use_tesseract.txt"):
        list(read(tmp_path / "docvqa", "docvqa"))
    (tmp_path / "docvqa/use_tesseract.txt").touch()
    assert {entry.ocr_page for entry in list_entries(tmp_path / "docvqa", "docvqa")} == {"doc_1.png"}


def test_docvqa_archives_that_were_unpacked_in_part_are_both_named(tmp_path):
    samples.docvqa(tmp_path)
    asked = {"question": "Who?", "answers": ["Nobody"]}
    data = [asked | {"questionId": n, "image": f"documents/doc_{n + 1}.png"} for n in range(docvqa.GAPS + 2)]
    samples.write(tmp_path / "spdocvqa_qas/val_v1.0_withQT.json", {"data": data})
    with pytest.raises(InputError, match=r"22 pages. There is no image for 21 .* no OCR file for 21"):
        list(list_entries(tmp_path, "docvqa"))


def test_two_files_for_a_docvqa_page_are_told_apart_only_by_the_usual_folder(tmp_path):
    samples.docvqa(tmp_path)
    before = contents(tmp_path, "docvqa")
    samples.image(tmp_path / "masks/doc_1.png", "black")
    assert contents(tmp_path, "docvqa") == before
    (tmp_path / "spdocvqa_images").rename(tmp_path / "pages")
    with pytest.raises(InputError, match=r"masks/doc_1.png and .*pages/doc_1.png are for the same page"):
        list(list_entries(tmp_path, "docvqa"))


def organisers(root, receipts):
    """`receipts` maps an id to its split, boxes, fields and image. The last is a test receipt with one image only."""
    for name, (split, boxes, fields, image) in receipts.items():
        if split == "train":
            places = ["0325updated.task1train(626p)", "0325updated.task2train(626p)"] * 2
        else:
            places = ["text.task1&2-test（361p)", "SROIE_test_gt_task_3", "task3-test 347p) -/task3-test（347p)"]
            places += ["task1&2_test(361p)"] * (name != list(receipts)[-1])
        for folder, content in zip(places, (boxes, fields, image, image), strict=False):
            samples.write(root / folder / f"{name}.{'jpg' if content is image else 'txt'}", content)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("top", [".", "SROIE2019"])
def test_sroie_finds_the_image_that_only_the_nested_folder_has(tmp_path, real, top):
    tidy = needs.folder("DOCXEVAL_DATA") / "sroie" if real else tmp_path / "tidy"
    if not real:
        samples.sroie(tidy)
        for file in list(tidy.glob("train/*/X1.*")):
            samples.write(tidy / "test" / file.parent.name / f"X51006619570{file.suffix}", file.read_bytes())
    receipts = {}
    for split in "train", "test":
        for boxes in sorted(tidy.glob(f"{split}/box/*"))[:3]:
            files = boxes, tidy / split / "entities" / boxes.name, tidy / split / f"img/{boxes.stem}.jpg"
            receipts[boxes.stem] = split, *(file.read_bytes() for file in files)
    organisers(tmp_path / "sroie" / top, receipts)
    assert contents(tmp_path / "sroie", "sroie") == sorted(
        (each for each in contents(tidy, "sroie") if each[2].id in receipts), key=lambda each: each[0] == "test"
    )


def test_a_receipt_with_neither_fields_nor_image_stops_no_run(tmp_path):
    samples.write(tmp_path / "text.task1&2-test（361p)/X51006619570.txt", samples.SROIE_BOXES)
    (entry,) = list_entries(tmp_path, "sroie")
    assert not entry.labelled
    with pytest.raises(InputError, match=r"X51006619570.png or .jpg is missing"):
        entry.load()
