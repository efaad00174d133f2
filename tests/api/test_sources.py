"""Datasets, and one's own OCR of many documents, as sources of every command."""

import pytest
import tiny
from command import explain
from dataset_samples import image, write
from own_dataset import write_dataset

import docxeval
from docxeval.api.sources import Sources
from docxeval.common.errors import InputError


def words_file(path, word):
    write(path, {"words": [word], "boxes": [[100, 100, 300, 200]], "width": 1000, "height": 1000})


def read(files, words=None, **options):
    sources = Sources(files, words, None, "eng", None, **options)
    return {origin["file"]: document for origin, document in sources}, sources


def test_each_document_gets_the_words_file_of_its_name_and_folder(tmp_path):
    names = {"a.png": "a.json", "b.png": "b.png.json", "b.jpg": "b.jpg.json"}
    names |= {"may/1.png": "may/1.json", "june/1.png": "june/1.json", "june/a.v2.png": "a.v2.JSON"}
    for scan, words in names.items():
        image(tmp_path / "scans" / scan)
        words_file(tmp_path / "ocr" / words, scan)
    pages, sources = read(tmp_path / "scans", tmp_path / "ocr")
    assert {file: page.words for file, page in pages.items()} == {str(tmp_path / "scans" / n): [n] for n in names}
    assert not sources.errors


@pytest.mark.parametrize(
    ("scans", "words", "message"),
    [
        (["a.png"], [], "no words file for"),
        (["a.png"], ["a.json", "a.csv"], "Keep one of them"),
        (["a.png", "a.jpg"], ["a.json"], "could hold the words of"),
        (["may/1.png", "june/1.png"], ["1.json"], "could hold the words of"),
    ],
)
def test_words_that_are_missing_or_ambiguous_are_never_guessed(tmp_path, scans, words, message):
    for scan in [*scans, "good.png"]:
        image(tmp_path / scan)
    for name in [*words, "good.json"]:
        words_file(tmp_path / name, "word")
    pages, sources = read(tmp_path, tmp_path)
    assert list(pages) == [str(tmp_path / "good.png")] and len(sources.errors) == len(scans)
    assert all(message in each["error"] for each in sources.errors)


def test_a_document_does_not_take_the_words_of_its_namesake(tmp_path):
    for month in "may", "june":
        image(tmp_path / "scans" / month / "1.png")
    words_file(tmp_path / "ocr/may/1.json", "May")
    pages, sources = read(tmp_path / "scans", tmp_path / "ocr")
    assert list(pages) == [str(tmp_path / "scans/may/1.png")] and "june" in sources.errors[0]["error"]
    with pytest.raises(InputError, match="give a folder"):
        read(tmp_path / "scans", tmp_path / "ocr/may/1.json")


def test_training_pages_are_left_out_unless_they_are_asked_for_or_alone(tmp_path):
    train, test = tiny.documents("ser", 3, "train"), tiny.documents("ser", 2)
    both, alone = write_dataset(tmp_path / "both", train + test), write_dataset(tmp_path / "alone", train)
    pages, sources = read(both, format="folder")
    assert [page.tags for page in pages.values()] == [page.tags for page in test] and "3 of 5" in sources.notes[0]
    assert [read(both, format="folder", split=split)[1].count() for split in ("train", "test", "all")] == [3, 2, 5]
    assert len(read(alone, format="folder")[0]) == 3
    for options, message in [
        ({"format": "folder", "split": "validation"}, "no document in the split"),
        ({"format": "funsd"}, "holds no dataset"),
        ({"split": "test"}, "name its --format"),
        ({"format": "folder", "words": tmp_path}, "brings its own"),
    ]:
        with pytest.raises(InputError, match=message):
            read(both, **options)


def test_explain_and_evaluate_take_a_dataset_with_its_questions_and_finish_past_a_bad_page(saved, tmp_path):
    pages = tiny.documents("qa", 3)
    data, model = write_dataset(tmp_path / "data", pages), saved("bert", "qa")
    (data / f"{pages[0].id}.png").write_text("not an image")
    assert explain(model, data, "--format", "folder", "--out", tmp_path / "why").exit_code == 1
    result = docxeval.Explanation.load(tmp_path / "why")
    assert [page.question for page in result.pages] == [page.question for page in pages[1:]]
    assert [error["file"] for error in result.errors] == [f"{data}/{pages[0].id}"]
    ranked = docxeval.evaluate(model, data, format="folder", attributions=result, metrics="aopc")
    assert ranked.scores["document"].nunique() == 2
