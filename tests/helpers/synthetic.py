"""Made-up pages, scores and setting folders, in which the best method is known."""

import io
from dataclasses import asdict
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from docxeval.analysis.study import SCORES
from docxeval.common import files, seeds
from docxeval.documents.prepared import Prepared
from docxeval.metrics.table import INFO
from docxeval.recorded.page import Groups, Page, Target
from docxeval.settings.catalog import PAPER_METHODS
from docxeval.settings.config import AnalysisSettings, ReportSettings
from docxeval.stages import summarise

LEADERS = ["occlusion", "raw_attention", "integrated_gradients", "feature_ablation"]
BEST_FIRST = [*LEADERS, *(method for method in reversed(PAPER_METHODS) if method not in LEADERS), "random"]
OPTIONS = AnalysisSettings(alpha=0.05, correct_only=False, bootstrap_samples=100)


def page(id="page", words=20, targets=None, methods=BEST_FIRST, side=2, text=None, question=(), seen=None):
    """Words in rows of ten. `targets` lists each target's words, and `seen` the words in the window."""
    generator = seeds.generator(id)
    step = 900 // (words // 10 + 1)
    boxes = [
        (x, y, x + 80, y + min(step - 4, 30))
        for w in range(words)
        for x, y in [(50 + 90 * (w % 10), 50 + step * (w // 10))]
    ]
    seen = [*(range(words) if seen is None else seen), *range(words, words + len(question))]
    targets = [[word] for word in range(words)] if targets is None else targets
    worded = [Groups.of_words(kind, np.array(seen, int), 48, boxes) for kind in ("text", "position", "layout")]
    groups = Groups.joined(worded + [Groups.of_grid(side, side, 768)] * bool(side))

    def curves():
        return -np.sort(-generator.random((len(targets), 11)))

    return Page(
        id,
        [*(text or [f"word{word}" for word in range(words)]), *question],
        boxes,
        groups,
        [Target(f"B-KIND{k % 3}", own, 0.9, 0.1) for k, own in enumerate(targets)],
        {method: generator.normal(size=(len(targets), len(groups))) ** 3 for method in methods},
        {method: curves() for method in methods},
        {method: curves() for method in methods},
        curves(),
        {method: 2.0 ** (len(methods) - index) for index, method in enumerate(methods)},
    )


def scan(page):
    image = Image.new("L", (750, 1000), 255)
    for word, (left, top, _, _) in zip(page.words, page.boxes, strict=False):
        ImageDraw.Draw(image).text((0.75 * left, top), word[:8], font_size=14)
    image.save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()


def scores(dataset, model, documents=10, targets=2, methods=BEST_FIRST, metrics=INFO, noise=0.3, gap=1.0):
    """Each method in `methods` is `gap` better than the next, on every metric."""
    levels = [[f"doc{d}" for d in range(documents)], list(methods), list(metrics), range(targets)]
    index = pd.MultiIndex.from_product(levels)
    sign = np.array([-1 if metrics[name].better == "high" else 1 for name in metrics])
    value = gap * sign[None, :, None] * np.arange(len(methods))[:, None, None]
    value = value + noise * seeds.generator(dataset, model).normal(size=tuple(map(len, levels)))
    names = ["document", "method", "metric"]
    table = pd.DataFrame({n: pd.Categorical.from_codes(index.codes[i], index.levels[i]) for i, n in enumerate(names)})
    table = table.assign(target=index.codes[3].astype("int32"), value=value.ravel(), weight=np.float32(1), correct=True)
    constant = np.zeros(len(table), "int8")
    return table.assign(
        **{k: pd.Categorical.from_codes(constant, [v]) for k, v in [("dataset", dataset), ("model", model)]}
    )


def setting(
    root,
    dataset,
    model,
    task="ser",
    table=None,
    pages=None,
    metrics=INFO,
    show=True,
    values=None,
    further=None,
    **about,
):
    """Run the real summarise stage on made-up shards, and return its folder.

    `further` has the tables of other protocols, and `about` replaces what is recorded of the model.
    """
    work, data = root / "work" / dataset / model, Prepared(root / "data" / dataset)
    table = scores(dataset, model, metrics=metrics) if table is None else table
    methods = list(table["method"].unique())
    pages = [page("doc0", targets=[[0], [1], [12]], methods=methods)] if pages is None else pages
    files.write_json(work / "0.json", {"metrics": {name: asdict(info) for name, info in metrics.items()}})
    table.to_parquet(work / "0.parquet")
    files.write_json(data.folder / "summary.json", {"labels": ["a", "b"], "documents": {"test": 10}, "notes": []})
    for own in pages:
        with files.atomic(data.scan_path(own.id)) as path:
            path.write_bytes(scan(own))
    sweep = [{"modality": "text", "candidate": "mask", "fraction": f, "change": -f / 2} for f in (0.1, 0.8)]
    record = {"dataset": dataset, "model": model, "task": task, "architecture": "layoutlmv3", "box_level": "word"}
    record |= dict.fromkeys(["checkpoint", "revision", "validation_score", "epochs"])
    record |= {"score_name": "accuracy", "test_score": 0.9, "chance_score": 0.3, "baselines": {"text": "mask"}}
    record |= {"sweep": sweep, "environment": {"device": "CPU", "precision": "float32", "code": "0", "packages": {}}}
    files.write_json(work / "setting.json", record | about)
    report = ReportSettings(show_documents=show, gallery_documents=3, gallery_targets=400)
    folder = root / "settings" / dataset / model
    with mock.patch.object(summarise, "read_pages", lambda _: pages):
        summarise.run(
            [work / "0.json"], work / "setting.json", data.folder, None, "small", values or {}, report, folder
        )
    for protocol, own in (further or {}).items():
        own.to_parquet(folder / SCORES[protocol])
    return folder


# Milliseconds from a click on a word to the next painted frame, for a browser tab that shows the viewer.
SWITCH_TIMES = """async () => {
  const times = [];
  for (const word of [...document.querySelectorAll(".explained")].slice(1, 21)) {
    const start = performance.now();
    word.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    times.push(performance.now() - start);
  }
  return times;
}"""


def few(model, **options):
    return scores("d", model, **{"metrics": {"aopc": INFO["aopc"]}, "methods": LEADERS} | options)
