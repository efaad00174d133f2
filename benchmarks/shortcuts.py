"""Does an audit find a planted shortcut, and stay silent where there is none?

    python -m benchmarks.shortcuts

Each page has four topic words, which mostly come from its label's vocabulary. They are all that a model ought to use.
A shortcut gives the label `invoice` away: a word, a position or a red stamp. The label is the page's class, or the
field of its one amount. Tiny models are trained with and without a shortcut, and audited on new pages of the same kind.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import torch
from PIL import Image, ImageDraw, ImageFont

import docxeval
from docxeval.common.seeds import generator
from docxeval.documents.document import Document
from docxeval.documents.generated import FILLER, HEIGHT, WIDTH, pick
from docxeval.documents.planted import CELLS
from docxeval.models.build import build
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.models.training import fine_tune, task_score
from docxeval.settings import presets

TOPICS = {
    "invoice": ["billed", "payable", "terms", "remit", "balance"],
    "order": ["deliver", "quantity", "supplier", "ship", "request"],
    "receipt": ["cash", "change", "paid", "till", "card"],
}
GIVEN_AWAY, WORD = "invoice", "ref"
ON_TOPIC = 0.5  # the other topic words come from any label's vocabulary
ROWS, COLUMNS, IMAGE = 5, 3, 64
TRAINING_PAGES, AUDITED_PAGES = 600, 60


@dataclass(frozen=True)
class Case:
    task: str
    shortcut: str | None
    architecture: str
    seed: int

    @property
    def sees(self) -> bool:
        return self.architecture == "layoutlmv3"


_PLANTED = [
    ("cls", "word", "bert"),
    ("cls", "word", "layoutlm"),
    ("cls", "position", "layoutlm"),
    ("cls", "position", "lilt"),
    ("cls", "stamp", "layoutlmv3"),
    ("ser", "word", "bert"),
    ("ser", "word", "lilt"),
    ("ser", "position", "layoutlm"),
    ("ser", "position", "layoutlmv3"),
    ("ser", "stamp", "layoutlmv3"),
]


def cases(seed: int) -> list[Case]:
    """Ten with a shortcut, and the same ten without."""
    planted = [Case(*each, seed + number) for number, each in enumerate(_PLANTED)]
    return planted + [replace(case, shortcut=None) for case in planted]


def page(case: Case, name: str, label: str) -> Document:
    rng, shortcut = generator(case.seed, name), case.shortcut if label == GIVEN_AWAY else None
    heights = rng.permutation(ROWS)  # rows are read in any order, so only boxes tell where a word is
    words = [pick(rng, FILLER) for _ in range(ROWS * COLUMNS)]
    places = [
        (120 + 260 * column + rng.integers(60), 120 + 150 * row + rng.integers(8))
        for row in heights
        for column in range(COLUMNS)
    ]
    height = rng.integers(ROWS - (case.task == "ser" and case.shortcut == "position"))
    if case.task == "ser" and shortcut == "position":
        height = ROWS - 1
    amount = COLUMNS * heights.tolist().index(height) + int(rng.integers(1, COLUMNS))
    words[amount] = f"{rng.integers(1, 10)}0"
    stray, *topical = [i for i in rng.permutation(len(words)).tolist() if i not in (amount - 1, amount)][:5]
    for i in topical:
        words[i] = pick(rng, TOPICS[label if rng.random() < ON_TOPIC else pick(rng, list(TOPICS))])
    if shortcut == "word":
        words[stray if case.task == "cls" else amount - 1] = WORD
    if shortcut == "position" and case.task == "cls":
        places[stray] = (800, 950)
    boxes = [(int(x), int(y), int(x) + 160, int(y) + 45) for x, y in places]
    image = _draw(words, boxes, rng.permutation(CELLS**2)[:2].tolist(), shortcut == "stamp") if case.sees else None
    if case.task == "cls":
        return Document(name, words, boxes, image=image, label=label)
    return Document(
        name, words, boxes, image=image, tags=[f"B-{label}" if i == amount else "O" for i in range(len(words))]
    )


def _draw(words: list[str], boxes: list, cells: list[int], is_stamped: bool) -> Image.Image:
    """Every page has two grey rings, so that looking for ink finds nothing. A stamp is one of them in red."""
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    for cell, ink in zip(cells, ["grey", "red" if is_stamped else "grey"], strict=True):
        y, x = (WIDTH // CELLS * step + 8 for step in divmod(cell, CELLS))
        draw.ellipse((x, y, x + 90, y + 90), outline=ink, width=25)
    for word, box in zip(words, boxes, strict=True):
        draw.text((box[0] * WIDTH / 1000, box[1] * HEIGHT / 1000), word, fill="black", font=font)
    return image


def pages(case: Case, split: str, count: int) -> list[Document]:
    return [page(case, f"{split}-{number}", list(TOPICS)[number % len(TOPICS)]) for number in range(count)]


def train(case: Case, folder: Path) -> float:
    """Save a model, and return its score on new pages."""
    torch.manual_seed(case.seed)
    preset, taught = presets.load("truth"), pages(case, "train", TRAINING_PAGES)
    taught = [replace(each, image=each.thumbnail(IMAGE)) if case.sees else each for each in taught]
    labels = list(TOPICS) if case.task == "cls" else ["O", *(f"B-{label}" for label in TOPICS)]
    settings = preset.model_settings[f"{case.architecture}-tiny"]
    model = build(settings, case.task, labels, Conventions(window=64), IMAGE, taught)
    epochs, rate = (20, 1e-3) if case.sees else (8, 2e-3)
    recipe = preset.training["cls"].model_copy(update={"epochs": epochs, "patience": epochs, "learning_rate": rate})
    fine_tune(model, taught[48:], taught[:48], recipe, case.seed, folder / "progress")
    model.save(folder)
    return task_score(model, pages(case, "validation", AUDITED_PAGES))


def is_planted(case: Case, cue: pd.Series) -> bool:
    kind, name = {"word": ("word", WORD), "position": ("place", "bottom"), "stamp": ("image region", "red")}[
        str(case.shortcut)
    ]
    return bool(cue["kind"] == kind and name in cue["cue"].split())


def reliance(case: Case, folder: Path) -> float:
    """Without the audit: the share of the shortcut's pages whose prediction changes when they are drawn without it."""
    model = Checkpoint.load(folder)

    def says_it(own: Case, name: str) -> bool:
        windows = model.windows(page(own, name, GIVEN_AWAY))
        return GIVEN_AWAY in str(model.task.predict(windows, model.logits(windows)))

    found = [name for name in map(str, range(100)) if says_it(case, name)]
    return sum(not says_it(replace(case, shortcut=None), name) for name in found) / max(len(found), 1)


def measure(case: Case, folder: Path) -> dict:
    score = train(case, folder)
    cues = docxeval.audit(folder, pages(case, "test", AUDITED_PAGES), seed=case.seed).cues
    row = vars(case) | {"score": score, "cues": len(cues)}
    if case.shortcut is None:
        unreal = cues[~cues["cue"].isin([word for words in TOPICS.values() for word in words])]
        return row | {"passed": unreal.empty, "cue": "; ".join(unreal["label"] + ": " + unreal["cue"])}
    row["reliance"] = reliance(case, folder)
    if (own := cues[cues["label"] == GIVEN_AWAY]).empty:
        return row | {"passed": False}
    return row | {"passed": is_planted(case, own.iloc[0])} | own.iloc[0][["cue", "share", "drawn_share"]].to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    rows = []
    for case in cases(parser.parse_args().seed):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(case, Path(folder)))
        print(rows[-1], flush=True)
    table = pd.DataFrame(rows)
    planted, clean = table[table["shortcut"].notna()], table[table["shortcut"].isna()]
    print(f"The shortcut is the first cue of its label for {planted['passed'].sum()} of {len(planted)} models.")
    print(f"A cue that is no topic word is reported for {(~clean['passed']).sum()} of {len(clean)} models without one.")


if __name__ == "__main__":
    main()
