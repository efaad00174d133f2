"""The kinds of rule by which claims are checked."""

from collections.abc import Callable, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from docxeval.analysis.pages import FEATURED
from docxeval.analysis.ranks import rank
from docxeval.analysis.study import ALL_LABELS
from docxeval.analysis.verdicts import Check, Evidence, Finding, Untestable
from docxeval.settings.catalog import MODALITIES, PAPER_METHODS

_NAMED = {short: name for name, short in PAPER_METHODS.items()}
PAPER_SETTINGS = 32
_SETTING = ["dataset", "model"]


def _require(names: Sequence[str], present: Sequence[str]) -> None:
    if missing := [name for name in names if name not in present]:
        raise Untestable(f"Needs {', '.join(missing)}.")


def _cases(text: str, held: pd.Series, by: str = "") -> Finding:
    """`by` is the level of the index that holds a method, if each is a part of the claim."""
    if held.empty:
        raise Untestable("No setting has all that this compares.")
    parts = {PAPER_METHODS[method]: own for method, own in held.groupby(level=by)} if by else {"": held}
    return Finding(text, {name: own.to_numpy(bool) for name, own in parts.items()}, "cases")


def places(shorts: str, on: Sequence[str], first: int, last: int) -> Check:
    """Each of some methods takes a place from `first` to `last` of 13, on each of some metrics or criteria."""

    def find(evidence: Evidence) -> Finding:
        ranking = evidence.ranking
        if len(ranking.methods) < len(PAPER_METHODS):
            raise Untestable(f"Needs all {len(PAPER_METHODS)} methods; {len(ranking.methods)} were ranked.")
        _require(on, list(ranking.mean))
        own = {
            f"{short} on {name}" if len(on) > 1 else short: place[:, ranking.methods.index(_NAMED[short])]
            for name, place in ((name, rank(-ranking.mean[name], 1)) for name in on)
            for short in shorts.split()
        }
        found = ", ".join(f"{name} {place[0]:g}" for name, place in own.items())
        held = {name: (place >= first) & (place <= last) for name, place in own.items()}
        return Finding(f"Place among 13: {found}.", held, "resamples")

    who = "Each takes" if " " in shorts else "It takes"
    return Check(f"{who} a place from {first} to {last} by mean rank ({', and '.join(on)}).", find)


def ahead(short: str, other: str, on: str) -> Check:
    def find(evidence: Evidence) -> Finding:
        ranking = evidence.ranking
        _require([_NAMED[short], _NAMED[other], on], [*ranking.methods, *ranking.mean])
        own, theirs = (ranking.mean[on][:, ranking.methods.index(_NAMED[name])] for name in (short, other))
        return Finding(f"Mean rank: {short} {own[0]:.1f}, {other} {theirs[0]:.1f}.", {"": own < theirs}, "resamples")

    return Check(f"{short} has the better mean rank ({on}).", find)


def correlation(pairs: Sequence[tuple[str, str]], low: float, high: float) -> Check:
    """The correlation of each of some pairs of metrics lies in a range."""

    def find(evidence: Evidence) -> Finding:
        metrics = list(evidence.ranking.metrics)
        _require(sorted({name for pair in pairs for name in pair}), metrics)
        values = np.stack([evidence.agreement[:, metrics.index(a), metrics.index(b)] for a, b in pairs], 1)
        if np.isnan(values[0]).any():
            raise Untestable("A metric ties all methods everywhere, so it has no correlation.")
        held = {
            f"{a} with {b}": (own >= low) & (own <= high + 1e-9) for (a, b), own in zip(pairs, values.T, strict=True)
        }
        span = f"from {values[0].min():z.2f} to {values[0].max():z.2f}" if len(pairs) > 1 else f"{values[0, 0]:z.2f}"
        return Finding(f"{'Pearson' if evidence.pearson else 'Spearman'}’s correlation is {span}.", held, "resamples")

    bounds = f"at least {low}" if high == 1 else f"at most {high}" if low == -1 else f"from {low} to {high}"
    metrics = ", ".join(dict.fromkeys(name for pair in pairs for name in pair))
    return Check(f"The correlation of each pair in question is {bounds} (of {metrics}).", find)


def among(metrics: str) -> list[tuple[str, str]]:
    return list(combinations(metrics.split(), 2))


def between(metrics: str, others: str) -> list[tuple[str, str]]:
    return list(product(metrics.split(), others.split()))


def separated(metric: str | None, most: float) -> Check:
    def find(evidence: Evidence) -> Finding:
        pairs = evidence.pairs[evidence.pairs["metric"] == metric] if metric else evidence.pairs
        if pairs.empty:
            raise Untestable(f"Needs {metric or 'a metric'} in enough settings for a pair of methods to differ.")
        share = pairs["differ"].mean()
        few = len(evidence.settings) < PAPER_SETTINGS
        text = f"The tests separate {share:.0%} of pairs."
        text += f" The paper’s {PAPER_SETTINGS} settings may separate more than these {len(evidence.settings)}." * few
        return Finding(text, {"": np.array([share <= most])}, "cases", cheap=few)

    return Check(f"At most {most:.0%} of pairs of methods differ significantly.", find)


def cell_means(metric: str, shorts: str, rule: str, holds: Callable[[pd.Series], pd.Series]) -> Check:
    """A rule on each setting's mean of a metric: per method named, or over all of the paper's methods."""

    def find(evidence: Evidence) -> Finding:
        methods = [_NAMED[short] for short in shorts.split()] or list(PAPER_METHODS)
        rows = evidence.rows("cells", f"{metric} {shorts}".strip(), metric=metric, method=methods)
        means = rows.groupby([*_SETTING, "method"] if shorts else _SETTING)["mean"].mean().dropna()
        return _cases(f"The median over settings is {means.median():.2g}.", holds(means), "method" if shorts else "")

    return Check(rule, find)


def _if_busy(timings: pd.DataFrame) -> str:
    return " The machine was busy, which distorts times." * ("busy" in timings and bool(timings["busy"].eq(True).any()))


def speedup(shorts: str, rule: str, holds: Callable[[pd.Series, pd.Series], pd.Series]) -> Check:
    """A rule on the speed-up from explaining all targets at once, given the number of targets."""

    def find(evidence: Evidence) -> Finding:
        names = [_NAMED[short] for short in shorts.split()]
        rows = evidence.rows("timings", "timings on an entity task", kind="method", task="ser", name=names)
        seconds = rows.pivot_table("seconds", [*_SETTING, "name"], "mode")
        _require(["one_at_a_time", "all_at_once"], list(seconds.columns))
        gain = (seconds["one_at_a_time"] / seconds["all_at_once"]).dropna()
        targets = rows.groupby([*_SETTING, "name"])["targets"].mean()[gain.index]
        text = f"Median speed-up {gain.median():.1f}×, with {targets.median():.0f} targets a page.{_if_busy(rows)}"
        return _cases(text, holds(gain, targets), "name")

    return Check(rule, find)


def ordered_metrics_cost_more(evidence: Evidence) -> Finding:
    rows = evidence.rows("timings", "timings of metrics on an entity task", kind="metric", task="ser")
    ordered, unordered = (
        rows[rows["name"].str.match(pattern)].groupby(_SETTING)["seconds"].mean()
        for pattern in ("(aopc|abpc|suf)$", "faith_corr|sens_n|faith_est|infid")
    )
    ratio = (ordered / unordered).dropna()
    return _cases(f"The median ratio is {ratio.median():.1f}.{_if_busy(rows)}", ratio > 1)


def attention_is_cheapest(evidence: Evidence) -> Finding:
    rows = evidence.rows("passes", "IG, OCC and RA", method=list(FEATURED))
    passes = rows.pivot_table("passes", _SETTING, "method").reindex(columns=list(FEATURED)).dropna()
    text = ", ".join(f"{PAPER_METHODS[method]} {passes[method].median():,.0f}" for method in FEATURED)
    held = 10 * passes["raw_attention"] <= passes[["integrated_gradients", "occlusion"]].min(axis=1)
    return _cases(f"Median passes a page: {text}.", held)


def image_share(task: str, rule: str, holds: Callable[[pd.DataFrame], pd.Series]) -> Check:
    def find(evidence: Evidence) -> Finding:
        lacking = f"occlusion on a model that sees the image, for {'classes' if task == 'cls' else 'entities'}"
        rows = evidence.rows(
            "modalities", lacking, "image", method="occlusion", label=ALL_LABELS, task=task, sees_image=True
        )
        return _cases(f"The image's median share is {rows['image'].median():.0%}.", holds(rows))

    return Check(rule, find)


def rows_over_columns(evidence: Evidence) -> Finding:
    rows = evidence.rows("locality", "occlusion on an entity task", method="occlusion", label=ALL_LABELS)
    text = f"Median share in the row {rows['horizontal'].median():.0%}, in the column {rows['vertical'].median():.0%}."
    return _cases(text, rows["horizontal"] > rows["vertical"])


def gradients_spread(evidence: Evidence) -> Finding:
    rows = evidence.rows("locality", "an entity task", label=ALL_LABELS)
    spread = rows.pivot_table("spread", _SETTING, "method").reindex(columns=list(FEATURED)).dropna()
    text = ", ".join(f"{PAPER_METHODS[method]} {spread[method].median():.2f}" for method in FEATURED)
    return _cases(f"Median spread: {text}.", spread["integrated_gradients"] >= spread.max(axis=1))


def stop_words_lead(evidence: Evidence) -> Finding:
    rows = evidence.rows("words", "occlusion, and the pages' words (report.show_documents)", "text", method="occlusion")
    leading = rows.groupby([*_SETTING, "label"])["word"].first() == "STOP"
    return _cases(f"Stop words come first for {leading.mean():.0%} of labels.", leading)


def methods_disagree(evidence: Evidence) -> Finding:
    rows = evidence.rows("modalities", "IG, OCC and RA", method=list(FEATURED), label=ALL_LABELS)
    shares = rows.groupby(_SETTING)[list(MODALITIES)]
    gap = (shares.max() - shares.min()).max(axis=1)[shares.size() == len(FEATURED)]
    return _cases(f"The median of the largest gap is {100 * gap.median():.0f} points.", gap >= 0.2)
