"""Global analyses of explained pages (section 5.5 of the paper), and mean deletion curves and costs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from docxeval.analysis import boxes, findings, truth
from docxeval.analysis.missing import GROUND_TRUTH, Missing
from docxeval.analysis.study import ALL_LABELS
from docxeval.recorded.page import Page
from docxeval.settings.catalog import CONTROL, MODALITIES

FEATURED = ("integrated_gradients", "occlusion", "raw_attention")
BY_LABEL = {"modalities", "locality", "words"}  # the tables that further targets are drawn for
LOCALITY = ("vertical", "horizontal", "spread")
ALIGNED = 0.025  # of the page's width or height: how far off a word in the same column or row may be
FRACTIONS = np.linspace(0, 1, 41)

Subsets = dict[str, np.ndarray]  # per label, (K,) which targets have it


def featured(methods: Iterable[str]) -> list[str]:
    """The methods that galleries and global analyses show: the paper's three, or failing those the first three."""
    methods = list(dict.fromkeys(methods))
    return [m for m in FEATURED if m in methods] or [m for m in methods if m != CONTROL][:3] or methods


def top(magnitudes: np.ndarray, share: float) -> np.ndarray:
    """(K, N) membership of each row's largest values, at least one. Ties split a place, and a zero never counts."""
    count = max(1, int(share * magnitudes.shape[1] + 1e-9))
    edge = np.sort(magnitudes, 1)[:, [-count]]
    above, tied = magnitudes > edge, magnitudes == edge
    split = (count - above.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)
    membership: np.ndarray = (above + tied * split) * (magnitudes > 0)
    return membership


def _normalised(rows: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # an empty map is undefined
        shares: np.ndarray = rows / rows.sum(1, keepdims=True)
    return shares


def _weighted(page: Page, method: str) -> np.ndarray:
    return np.nan_to_num(page.groups.weighted(page.sums[method].astype(float)), posinf=0, neginf=0)


def word_scores(page: Page, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The words in the window, and (K, words) sums of their weighted text, position and layout scores."""
    textual = ~page.groups.of("image")
    words, column = np.unique(page.groups.unit[textual], return_inverse=True)
    scores = np.zeros((len(words), len(page.targets)))
    np.add.at(scores, column, _weighted(page, method)[:, textual].T)
    return words, scores.T


def modality_shares(page: Page, method: str) -> np.ndarray:
    """(K, 4) share of each modality among the top 10% of groups by magnitude."""
    members = top(np.abs(_weighted(page, method)), 0.1)
    return _normalised(np.stack([members[:, page.groups.of(name)].sum(1) for name in MODALITIES], 1))


def locality(page: Page, method: str) -> np.ndarray:
    """(K, 3) positive score in the target's column and in its row, and its root mean squared distance (Eq. 7 to 9)."""
    words, scores = word_scores(page, method)
    corners = np.array(page.boxes, float)
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    origins = np.stack([centres[target.words].mean(0) for target in page.targets])
    offsets = np.abs(centres[words] - origins[:, None]) / 1000  # (K, words, 2)
    shares = _normalised(scores.clip(min=0))
    aligned = np.einsum("kw,kwa->ka", shares, offsets <= ALIGNED)
    return np.column_stack([aligned, np.sqrt((shares * (offsets**2).sum(2)).sum(1))])


def aopc_curves(page: Page, method: str, order: str = "descending") -> np.ndarray:
    """(K, FRACTIONS) running mean of the drop in f, minus that of random orders. Descending, it ends at `aopc`."""
    gain = page.shuffled - getattr(page, order)[method]
    running = gain.cumsum(1) / np.arange(1, gain.shape[1] + 1)
    steps = np.linspace(0, 1, gain.shape[1])
    return np.stack([np.interp(FRACTIONS, steps, row) for row in running])


class _Means:
    """Weighted means of rows by key, leaving out undefined rows."""

    def __init__(self, keys: list[str], columns: Iterable[object]) -> None:
        self.keys, self.columns = keys, list(columns)
        self.sums: dict[tuple, np.ndarray] = defaultdict(lambda: np.zeros(len(self.columns) + 2))

    def add(self, key: tuple, rows: np.ndarray, weights: np.ndarray) -> None:
        defined = np.isfinite(rows).all(1)
        if defined.any():
            self.sums[key] += [*(weights[defined] @ rows[defined]), weights[defined].sum(), defined.sum()]

    def table(self) -> pd.DataFrame:
        rows = [(*key, sums[-2], int(sums[-1]), *(sums[:-2] / sums[-2])) for key, sums in self.sums.items()]
        return pd.DataFrame(rows, columns=[*self.keys, "weight", "targets", *self.columns])


class PageSummary:
    """What one setting's pages add up to. Pages come one at a time, since together they may not fit in memory."""

    def __init__(self, task: str, keep_words: bool, missing: Missing | None = None) -> None:
        self.task, self.keep_words = task, keep_words
        self.missing = Missing() if missing is None else missing
        self.shares = _Means(["method", "label"], MODALITIES)
        self.locality = _Means(["method", "label"], LOCALITY)
        self.curves = _Means(["method", "order"], FRACTIONS)
        self.passes = _Means(["method"], ["passes"])
        self.findings = _Means(["finding", "term", "label"], ["value"])
        self.boxes = _Means(["method"], boxes.MEASURES)
        self.truth: list[dict[str, object]] = []
        self.words: dict[tuple[str, str, str], float] = defaultdict(float)
        self.counts: Counter[str] = Counter(documents=0, targets=0, groups=0)
        self.modalities: set[int] = set()
        self.targets: Counter[str] = Counter()  # by label
        self.predicted: dict[str, float] = defaultdict(float)  # the words or pages that those stand for

    def add(self, page: Page, again: bool = False) -> None:
        """A page that comes `again`, with another seed, enters the means but not the size or the ground truth."""
        if not page.targets or not len(page.groups):
            return
        if not again:
            self.counts.update(documents=1, targets=len(page.targets), groups=len(page.groups))
        self.modalities.update(map(MODALITIES.index, page.groups.kinds))
        weights = np.array([target.weight for target in page.targets])
        labels = np.array([re.sub("^[BI]-", "", t.label) if self.task == "ser" else t.label for t in page.targets])
        subsets = {ALL_LABELS: np.ones(len(labels), bool)} | {str(label): labels == label for label in labels}

        self.targets.update(labels.tolist())
        for label, weight in zip(labels.tolist(), weights, strict=True):
            self.predicted[label] += weight

        for name, step in {
            GROUND_TRUTH: lambda: self.truth.extend(() if again else truth.page_rows(page)),
            "findings": lambda: self._add_findings(page, weights, subsets),
            "passes": lambda: self._add_passes(page),
            "deletion curves": lambda: self._add_curves(page, weights),
            "modality shares": lambda: self._add_by_label(self.shares, modality_shares, page, weights, subsets),
            "locality": lambda: self._add_by_label(self.locality, locality, page, weights, subsets),
            "top words": lambda: self._add_words(page, weights, labels),
        }.items():
            if name != "locality" or self.task == "ser":
                self.missing.unless_failed(name, step)

    def add_boxes(self, page: Page, span: tuple[int, int], answers: list[str]) -> None:
        """For a question whose answer has a known place."""
        weights = np.array([target.weight for target in page.targets]) / max(len(page.targets), 1)
        for method in page.sums:
            self.boxes.add((method,), boxes.box_scores(page, method, span, answers), weights)

    def _add_findings(self, page: Page, weights: np.ndarray, subsets: Subsets) -> None:
        for finding, term, values in findings.terms(page):
            for label, chosen in subsets.items() if finding not in self.missing else ():
                self.findings.add((finding, term, label), values[chosen], weights[chosen])

    def _add_passes(self, page: Page) -> None:
        for method, passes in page.passes.items():
            self.passes.add((method,), np.array([[passes]], float), np.ones(1))

    def _add_curves(self, page: Page, weights: np.ndarray) -> None:
        for method in page.descending if page.shuffled is not None else ():
            for order in "descending", "ascending":
                self.curves.add((method, order), aopc_curves(page, method, order), weights)

    def _add_by_label(
        self,
        means: _Means,
        measure: Callable[[Page, str], np.ndarray],
        page: Page,
        weights: np.ndarray,
        subsets: Subsets,
    ) -> None:
        for method in page.sums:
            rows = measure(page, method)
            for label, chosen in subsets.items():
                means.add((method, label), rows[chosen], weights[chosen])

    def _add_words(self, page: Page, weights: np.ndarray, labels: np.ndarray) -> None:
        for method in featured(page.sums) if self.keep_words and not page.groups.of("image").all() else ():
            words, scores = word_scores(page, method)
            members = top(np.abs(scores), 0.01) * weights[:, None]
            for k, w in zip(*members.nonzero(), strict=True):
                self.words[method, str(labels[k]), page.words[words[w]].casefold()] += members[k, w]

    def tables_with(self, drawn: "PageSummary") -> dict[str, pd.DataFrame]:
        """The tables, with each label's rows from the targets `drawn` for that, where a method has any."""
        tables, others = self.tables(), drawn.tables()
        for name in tables.keys() & others.keys() & BY_LABEL:
            first, other = tables[name], others[name].query("label != @ALL_LABELS")
            kept = first[(first["label"] == ALL_LABELS) | ~first["method"].isin(other["method"])]
            tables[name], tables[f"{name}_first_window"] = pd.concat([kept, other], ignore_index=True), first
        labels = others["labels"]
        return tables | {"labels": labels.assign(scored=[self.targets[label] for label in labels["label"]])}

    def tables(self) -> dict[str, pd.DataFrame]:
        """An analysis that failed on any page has none, since its means would be of some pages only."""
        curves = (
            self.curves.table()
            .drop(columns=["weight", "targets"])
            .melt(["method", "order"], var_name="fraction", value_name="aopc")
        )
        shares = self.shares.table().assign(sees_image=MODALITIES.index("image") in self.modalities)
        words = [(*key, count) for key, count in self.words.items()]
        labels = [(label, round(self.predicted[label]), count, count) for label, count in sorted(self.targets.items())]
        tables = [
            ("modality shares", "modalities", shares),
            ("locality", "locality", self.locality.table()),
            ("findings", "findings", self.findings.table()),
            (GROUND_TRUTH, "truth", pd.DataFrame(self.truth)),
            (boxes.NAME, "boxes", self.boxes.table()),
            ("deletion curves", "curves", curves.astype({"fraction": float})),
            ("passes", "passes", self.passes.table().drop(columns=["weight", "targets"])),
            ("labels", "labels", pd.DataFrame(labels, columns=["label", "predicted", "targets", "scored"])),
            ("top words", "words", pd.DataFrame(words, columns=["method", "label", "word", "count"])),
        ]
        return {name: table for analysis, name, table in tables if analysis not in self.missing}
