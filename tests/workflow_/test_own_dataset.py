"""The whole benchmark on a user's folder, by config alone."""

import json

import pandas as pd
import tiny


def test_a_folder_of_labelled_pages_ends_in_a_report(empty):
    folder = empty.folder / "my pages"
    folder.mkdir()
    lines = []
    for page in tiny.documents("cls", 20):
        page.image.save(folder / f"{page.id}.png")
        lines.append({"image": f"{page.id}.png", "words": page.words, "boxes": page.boxes, "label": page.label})
    (folder / "documents.jsonl").write_text("\n".join(map(json.dumps, lines)))
    own = {"task": "cls", "format": "folder", "path": "my pages"}
    empty.configure(datasets=["mine"], dataset_settings={"mine": own}, training={"cls": {"epochs": 1}})
    empty.finish("mine")

    scores = pd.read_parquet(empty.folder / "results/quick/scores.parquet")
    assert scores["document"].nunique() == 4  # all of the made-up test split, though `explain` allows 100
    assert scores["value"].notna().any()
    assert "Explanations on mine" in (empty.folder / "results/quick/report/mine/index.html").read_text()
    assert empty.planned("mine") == []
