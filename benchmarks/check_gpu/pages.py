"""Whole pages, each tiled from generated forms, as a dataset in the format `folder`."""

import json
from itertools import product
from pathlib import Path

from PIL import Image

from docxeval.common.seeds import generator
from docxeval.documents import generated

# The estimate counts a real page's tokens per word, 1.5 to 1.8. A full stop makes a second token of a generated word.
STOPPED = 0.5


def write_pages(folder: Path, counts: dict[str, int], across: int) -> None:
    """`counts` gives the pages of each split. A page of 3 forms across has about 150 words, as FUNSD's do."""
    folder.mkdir(parents=True)
    lines, rng = [], generator(0, "stops")
    for split, count in counts.items():
        forms = generated.generate("ser", split, count * across**2, 0)
        for number in range(count):
            image = Image.new("RGB", (generated.WIDTH * across, generated.HEIGHT * across))
            line = {"image": f"{split}-{number}.png", "split": split, "words": [], "boxes": [], "tags": []}
            for row, column in product(range(across), repeat=2):
                form, corner = next(forms), (1000 * column, 1000 * row) * 2
                image.paste(form.image, (generated.WIDTH * column, generated.HEIGHT * row))
                line["words"] += [word + "." * bool(rng.random() < STOPPED) for word in form.words]
                line["boxes"] += [[(a + b) / across for a, b in zip(box, corner, strict=True)] for box in form.boxes]
                line["tags"] += form.tags
            image.save(folder / line["image"], compress_level=1)
            lines.append(json.dumps(line))
    (folder / "documents.jsonl").write_text("\n".join(lines))
