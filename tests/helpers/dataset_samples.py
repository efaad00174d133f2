"""Tiny datasets in each format's official layout, with the quirks of the real files."""

import json

from PIL import Image

from docxeval.documents.datasets.ocr_store import OcrStore
from docxeval.documents.datasets.selection import Selection
from docxeval.settings import presets


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    path.write_bytes(content)


def write_lines(path, records):
    write(path, "".join(json.dumps(record) + "\n" for record in records))


def image(path, colour="white", size=(200, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)


def funsd(root, train=1):
    def entity(label, *texts):
        return {"label": label, "words": [{"text": text, "box": [20, 10, 60, 30]} for text in texts]}

    form = [entity("question", " ", "Ship", "to"), entity("answer", ""), entity("other", "page 1")]
    for folder, names in ("training_data", [f"a{n}" for n in range(train)]), ("testing_data", ["b"]):
        for name in names:
            write(root / "dataset" / folder / f"annotations/{name}.json", {"form": form})
            image(root / "dataset" / folder / f"images/{name}.png")
        write(root / "dataset" / folder / "annotations/._b.json", b"\0\5\26\7")
        write(root / "__MACOSX/dataset" / folder / "annotations/._b.json", b"\0\5\26\7")


QUAD = {"x1": -4, "y1": 12, "x2": 60, "y2": 10, "x3": 210, "y3": 28, "x4": 0, "y4": 30}
CORD_RECEIPT = {
    "meta": {"image_size": {"width": 200, "height": 100}},
    "valid_line": [
        {"category": "menu.sub_nm", "words": [{"text": "no", "quad": QUAD}, {"text": "ice", "quad": QUAD}]},
        {"category": "sub_total.tax_price", "words": [{"text": "1,000", "quad": QUAD}]},
    ],
}


def cord(root):
    for folder, suffix in ("train", "jpg"), ("dev", "png"):
        write(root / folder / "json/receipt_00000.json", CORD_RECEIPT)
        image(root / folder / f"image/receipt_00000.{suffix}")


SROIE_BOXES = (
    b"0,0,100,0,100,10,0,10,ACME SH0P\r\n"
    b"\r\n"
    b"200,20,0,20,0,30,200,30,1, HIGH ST, YORK\r\n"
    b"0,30,90,30,90,40,0,40,DATE:01/02/2019 \xa3\r\n"
    b"0,50,90,50,90,60,0,60,SUBTOTAL 9.00 19.00\r\n"
    b"0,70,90,70,90,80,0,80,TOTAL\r\n"
    b"100,70,150,70,150,80,100,80,RM9.00\r\n"
    b"0,90,90,90,90,99,0,99,CASH 9.00\r\n"
)
SROIE_FIELDS = {"company": "ACME SHOP", "address": "1,HIGH ST. YORK", "date": "01/02/2019", "total": "9.00"}


def sroie(root):
    write(root / "train/box/X1.txt", SROIE_BOXES)
    write(root / "train/entities/X1.txt", SROIE_FIELDS)
    image(root / "train/img/X1.jpg")


def cord_qa(root):
    cord(root)
    words = [{"text": text, "quad": QUAD, "is_key": key} for text, key in [("TOTAL", 1), ("9,000", 0)]]
    total = {"category": "total.total_price", "words": words}
    for path in root.glob("*/json/*.json"):
        write(path, CORD_RECEIPT | {"valid_line": [CORD_RECEIPT["valid_line"][0], total]})


sroie_qa = sroie


def wildreceipt(root):
    write(root / "class_list.txt", "0 Ignore\n23 Total_value\t\n25 Others")
    box = [60.0, 30.0, 20.0, 30.0, 20.0, 10.0, 60.0, 10.0]
    marks = [{"box": box, "text": text, "label": n} for text, n in [("", 0), ("#", 0), ("9.00", 23), ("BYE", 25)]]
    for split in "train", "test":
        name = f"image_files/{split}.jpeg"
        write_lines(root / f"{split}.txt", [{"file_name": name, "width": 200, "height": 100, "annotations": marks}])
        image(root / name)


def rvl_cdip(root):
    write(root / "labels/readme.txt", "0 letter")
    write(root / "labels/val.txt", "a/1+2.tif 11\nb/1+2.tif 0\n")
    image(root / "images/a/1+2.tif")
    image(root / "images/b/1+2.tif")


def tobacco3482(root):
    for name in "Memo/t.83_t.84.jpg", "Advertisement/1.tif":
        image(root / "Tobacco3482-jpg" / name)
    write(root / "Tobacco3482-jpg/Memo/Thumbs.db", b"\0")


def doclaynet(root):
    page = {"width": 200, "height": 100, "doc_name": "d.pdf", "doc_category": "patents", "precedence": 0}
    pages = [
        page | {"file_name": "a.png"},
        page | {"file_name": "a.png", "precedence": 1},
        page | {"file_name": "b.png"},
    ]
    write(root / "COCO/val.json", {"images": pages, "annotations": [{"category_id": 1, "bbox": [0, 0, 1, 1]}]})
    cells = [{"bbox": [20, 10, 100, 20], "text": "abcd efghi "}, {"bbox": [50, 50, -10, 0], "text": "x"}]
    for name, content in ("a", cells), ("b", []):
        write(root / f"JSON/{name}.json", {"cells": content})
        image(root / f"PNG/{name}.png")


def docvqa(root):
    asked = {"question": "Who?", "image": "documents/doc_1.png"}
    answers = [["Nobody", "University of Calif0rnia"], ["0.28"]]
    data = [asked | {"questionId": n, "answers": texts} for n, texts in enumerate(answers)]
    write(root / "spdocvqa_qas/val_v1.0_withQT.json", {"data": data})
    write(root / "spdocvqa_qas/test_v1.0.json", {"data": [asked | {"questionId": 9}]})
    box = [20, 10, 60, 10, 60, 30, 20, 30]
    lines = [
        {"words": [{"text": t, "boundingBox": box} for t in s.split()]} for s in ["8.28", "UNIVERSITY OF CALIFORNIA"]
    ]
    write(root / "spdocvqa_ocr/doc_1.json", {"recognitionResults": [{"width": 200, "height": 100, "lines": lines}]})
    image(root / "spdocvqa_images/doc_1.png")


def folder(root, count=1, **changes):
    page = {"words": ["Total", "9.00"], "boxes": [[20, 10, 60, 30], [70, 10, 90, 30]], "box_units": "pixels"}
    truth = {"label": "bill", "tags": ["O", "B-TOTAL"], "question": "How much?", "answers": ["9.00"]}
    write_lines(root / "documents.jsonl", [{"image": f"{n}.png", **page, **truth, **changes} for n in range(count)])
    for n in range(count):
        image(root / f"{n}.png", (255, 102, n % 2))


def own_settings(path, task="cls", format="folder", **more):
    own = {"task": task, "format": format, "path": path, **more}
    return presets.load("quick", {"datasets": ["own"], "dataset_settings": {"own": own}})


def stage_arguments(tmp_path, *args, shards=1, **more):
    """The `selection` and `ocr` of the data stages."""
    selection = Selection.of(own_settings(*args, **more), "own")
    return {"selection": selection, "ocr": OcrStore(folder=tmp_path / "ocr", shards=shards, lang="eng")}
