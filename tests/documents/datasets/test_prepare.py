import json
import sqlite3
from contextlib import closing
from io import BytesIO

import dataset_samples as samples
import needs
import pytest
from PIL import Image, ImageDraw

from docxeval.common.errors import InputError
from docxeval.common.seeds import digest
from docxeval.documents.datasets import check_available, loading
from docxeval.documents.datasets.entry import SPLITS, Entry
from docxeval.documents.datasets.splits import Sampling, plan
from docxeval.documents.prepared import Prepared
from docxeval.settings import presets
from docxeval.stages import ocr, prepare


def prepared(tmp_path, *args, **more):
    prepare.run(tmp_path / "out", image_size=32, **samples.stage_arguments(tmp_path, tmp_path / "own", *args, **more))
    return Prepared(tmp_path / "out")


def assign(pages, seed=0, **max_documents):
    """Each split's ids, for pages given as (id, split, group)."""
    entries = [Entry(id, split, id, None, group) for id, split, group in pages]
    made = plan(entries, Sampling(seed=seed, validation_share=0.1, test_share=0.2, max_documents=max_documents))
    return [{entry.id for entry, at in zip(entries, made.splits, strict=True) if at == split} for split in range(3)]


def test_made_up_splits_are_seeded_and_keep_groups_whole():
    pages = [(f"{n // 4}-{n}", None, f"g{n // 4}") for n in range(200)]
    splits = assign(pages)
    assert [len(split) for split in splits] == [144, 16, 40]
    assert sum(len({id.split("-")[0] for id in split}) for split in splits) == 50
    assert splits == assign(pages[::-1]) != assign(pages, seed=1)


def test_a_given_test_split_stays_unless_there_is_nothing_to_train_on():
    test = [(f"t{n}", "test", None) for n in range(100)]
    assert assign(test + [(f"{n}", "train", None) for n in range(10)])[2] == {id for id, _, _ in test}
    assert [len(split) for split in assign([*test, ("0", "train", None)])] == [73, 8, 20]


def test_max_documents_keeps_the_start_of_the_seeded_order():
    pages = [(f"{n}", None, None) for n in range(100)]
    assert assign(pages, test=5)[2] == set(sorted(assign(pages)[2], key=lambda id: digest(0, id))[:5])


@pytest.mark.parametrize(("task", "labels"), [("cls", ["bill"]), ("ser", ["O", "B-TOTAL", "I-TOTAL"]), ("qa", [])])
def test_the_store(tmp_path, monkeypatch, task, labels):
    monkeypatch.setattr(prepare, "BATCH", 7)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    samples.folder(tmp_path / "own", 50)
    store = prepared(tmp_path, task, test_share=0.7)
    assert (store.summary["task"], store.summary["labels"]) == (task, labels)
    assert store.summary["documents"] == {"train": 14, "validation": 1, "test": 35}
    assert store.summary["image_mean"] == pytest.approx([1, 0.4, 0], abs=0.005)
    test = store.split("test")
    ids = [document.id for document in test]
    assert ids == sorted(set(ids), key=lambda id: digest(42, id))
    assert (test[-1].id, [document.id for document in test[1:3]]) == (ids[-1], ids[1:3])
    assert (test[0].boxes[0], test[0].answer_span, test[0].picture().size) == ((100, 100, 300, 300), (1, 1), (32, 32))
    assert Image.open(BytesIO(store.scan(ids[31]))).size == (200, 100)
    assert not store.scan_path(ids[32]).exists()


def test_datasets_opens_the_store(tmp_path, datasets):
    samples.folder(tmp_path / "own", 3)
    store = prepared(tmp_path)
    loaded = datasets.load_from_disk(store.folder)
    assert [loaded[split][0]["id"] for split in SPLITS] == [store.split(split)[0].id for split in SPLITS]
    loaded.save_to_disk(tmp_path / "again")
    for file in filter(lambda file: file.is_file(), (tmp_path / "again").rglob("*")):
        ours = store.folder / file.relative_to(tmp_path / "again")
        assert ours.is_file()
        if file.name in ("state.json", "dataset_dict.json"):
            theirs, mine = (json.loads(each.read_text()) | {"_fingerprint": None} for each in (file, ours))
            assert mine == theirs
    assert loaded["test"].cast_column("image", datasets.Image())[0]["image"].size == (32, 32)


def test_datasets_does_not_take_a_new_store_for_the_one_it_has_cached(tmp_path, datasets):
    for label in "bill", "memo":
        samples.folder(tmp_path / "own", 3, label=label)
        test = datasets.load_from_disk(prepared(tmp_path).folder)["test"]
        assert test.map(lambda row: {"copy": row["label"]})[0]["copy"] == label


@pytest.mark.parametrize(
    ("count", "changes", "message"),
    [
        (2, {}, "too few"),
        (3, {"id": "same"}, "2 documents repeat"),
        (3, {"label": None}, "has no label"),
        (3, {"label": None, "tags": None, "answers": None}, "no document with a label"),
    ],
)
def test_an_unusable_dataset_is_named(tmp_path, count, changes, message):
    samples.folder(tmp_path / "own", count, **changes)
    with pytest.raises(InputError, match=f"own.*{message}"):
        prepared(tmp_path)


def test_a_damaged_image_is_an_error_unless_it_is_rare(tmp_path, monkeypatch):
    samples.folder(tmp_path / "own", 30, split="train")
    samples.write(tmp_path / "own/7.png", b"not an image")
    with pytest.raises(InputError, match=r"7\.png"):
        prepared(tmp_path, validation_share=0.2)
    monkeypatch.setattr(loading, "UNREADABLE_SHARE", 0.05)
    summary = prepared(tmp_path, validation_share=0.2).summary
    assert sum(summary["documents"].values()) == 29
    assert any(note.startswith("7.png, question 1 is left out") for note in summary["notes"])


def test_ocr_reads_only_kept_pages_and_resumes(tmp_path, monkeypatch):
    needs.program("tesseract")
    samples.folder(tmp_path / "own", 10, words=None, boxes=[], tags=None)
    for n in range(10):
        page = Image.new("RGB", (400, 100), "white")
        ImageDraw.Draw(page).text((20, 20), f"Invoice 10{n}", "black", font_size=40)
        page.save(tmp_path / f"own/{n}.png")
    options = {"shards": 2, "max_documents": dict.fromkeys(SPLITS, 1)}
    arguments = samples.stage_arguments(tmp_path, tmp_path / "own", **options)
    with pytest.raises(InputError, match="forcerun ocr"):
        prepared(tmp_path, **options)

    calls, recognise = [], ocr.recognise

    def killed_on_the_second(page, lang):
        calls.append(page)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return recognise(page, lang)

    def run_shards():
        for shard in 0, 1:
            ocr.run(tmp_path / f"{shard}.json", shard=shard, **arguments)

    monkeypatch.setattr(ocr, "recognise", killed_on_the_second)
    with pytest.raises(KeyboardInterrupt):
        run_shards()
    run_shards()
    assert len(calls) == 3 + 1
    store = prepared(tmp_path, **options)
    for (page,) in map(store.split, SPLITS):
        assert (page.words, page.segments) == (["Invoice", f"10{page.id[0]}"], [0, 0])


def test_a_damaged_ocr_shard_begins_again(tmp_path):
    store = samples.stage_arguments(tmp_path, tmp_path)["ocr"]
    samples.write(store.path(0), b"junk" * 2000)
    store.open_for_writing(0).close()
    with closing(sqlite3.connect(store.path(0))) as database:
        assert database.execute("SELECT count(*) FROM pages").fetchone() == (0,)


def test_one_message_lists_all_that_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    samples.write(tmp_path / "cord/notes.txt", "mine")
    own = {"own": {"task": "cls", "format": "fodler"}, "sroie": {"task": "cls"}}
    datasets = ["funsd", "cord", "sroie", "rvl_cdip", "docvqa", "own"]
    with pytest.raises(InputError) as raised:
        check_available(presets.load("paper", {"data_dir": tmp_path, "datasets": datasets, "dataset_settings": own}))
    faults = dict(line.strip().split(": ", 1) for line in str(raised.value).splitlines()[1:-1])
    assert list(faults) == datasets[1:]
    assert "is not in the format cord" in faults["cord"]
    assert "task ser" in faults["sroie"]
    assert "Tesseract" in faults["rvl_cdip"]
    assert str(tmp_path / "docvqa") in faults["docvqa"] and "rrc.cvc.uab.es" in faults["docvqa"]
    assert "Did you mean folder" in faults["own"]


def test_pages_with_words_need_no_tesseract(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    samples.folder(tmp_path)
    check_available(samples.own_settings(tmp_path))
    samples.folder(tmp_path, words=None)
    with pytest.raises(InputError, match="Tesseract"):
        check_available(samples.own_settings(tmp_path))
