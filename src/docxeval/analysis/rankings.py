"""A study's rankings, over all tasks and within each: who is in them, who is left out, and which pairs differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from docxeval.analysis import significance
from docxeval.analysis.cells import Cells
from docxeval.analysis.ranks import Ranking, comparable
from docxeval.analysis.study import Study
from docxeval.metrics.table import INFO
from docxeval.settings import catalog

ALL_TASKS = "all"
# The prefixes of each ranking's tables: the paper's methods; every method but the controls; every row.
PAPER, METHODS, EXTENDED = "", "method_", "extended_"
LEFT_OUT = ["ranking", "left_out", "method", "setting", "reason"]


def controls(study: Study, methods: Sequence[str]) -> list[str]:
    infos = catalog.INFO | study.methods
    return [method for method in methods if method in infos and infos[method].family == "control"]


def ranked_settings(study: Study) -> list[int]:
    return [s for s, setting in enumerate(study.settings) if not setting.at_chance]


def paper_ranking(cells: Cells, settings: Sequence[int]) -> Ranking:
    """The paper's methods, with criteria made of the paper's metrics alone."""
    methods = [method for method in cells.methods if method in catalog.PAPER_METHODS]
    return Ranking.of(cells, comparable(cells, methods, settings, most_methods=False), settings, counted=INFO)


def widest_ranking(cells: Cells, settings: Sequence[int], without: Sequence[str] = ()) -> Ranking:
    methods = [method for method in cells.methods if method not in without]
    return Ranking.of(cells, comparable(cells, methods, settings, most_methods=True), settings)


def pair_tests(ranking: Ranking, alpha: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Per metric, Friedman's p; and per pair of methods, Wilcoxon's, where there are blocks enough for one to count."""
    needed = significance.blocks_needed(len(ranking.methods), alpha)
    tests, pairs = [], []
    for metric in ranking.metrics:
        merit = ranking.blocks(metric)
        overall = significance.friedman(merit)
        tests.append((metric, len(merit), needed, overall))
        for (a, b), p in significance.pairwise(merit).items() if len(merit) >= needed else ():
            differ = p < alpha and not overall >= alpha  # two methods have no Friedman test to pass
            pairs.append((metric, ranking.methods[a], ranking.methods[b], p, differ))
    return (
        pd.DataFrame(tests, columns=["metric", "settings", "needed", "friedman_p"]),
        pd.DataFrame(pairs, columns=["metric", "method", "other", "p", "differ"]),
    )


def _gaps(study: Study, cells: Cells, settings: Sequence[int], ranked: list[str], eligible: list[str]) -> Iterator:
    """Each method that a setting lacks costs the ranking either that method or that setting."""
    ran = cells.scores.sum(2) > 0  # (S, M)
    for m, method in enumerate(cells.methods):
        if method in eligible and ran[settings, m].any():
            for setting in (study.settings[s] for s in settings if not ran[s, m]):
                reason = setting.record.get("skipped", {}).get(method, "")
                yield "setting" if method in ranked else "method", method, " / ".join(setting.key), reason


def ranking_tables(study: Study, cells: Cells, alpha: float) -> dict[str, pd.DataFrame]:
    tasks = {s: study.settings[s].record["task"] for s in ranked_settings(study)}
    scopes = {ALL_TASKS: list(tasks)}
    if len(set(tasks.values())) > 1:
        scopes |= {task: [s for s, own in tasks.items() if own == task] for task in tasks.values()}
    floors = controls(study, cells.methods)
    eligible = {
        PAPER: list(catalog.PAPER_METHODS),
        METHODS: [method for method in cells.methods if method not in floors],
        EXTENDED: cells.methods,
    }
    parts = defaultdict(list)
    for scope, settings in scopes.items():
        rankings = {
            PAPER: paper_ranking(cells, settings),
            METHODS: widest_ranking(cells, settings, without=floors),
            EXTENDED: widest_ranking(cells, settings),
        }
        found = {f"{prefix}ranks": ranking.table(alpha) for prefix, ranking in rankings.items()}
        for prefix in PAPER, METHODS:
            found[f"{prefix}tests"], found[f"{prefix}pairs"] = pair_tests(rankings[prefix], alpha)
        agreement = rankings[PAPER].agreement().rename_axis("metric").reset_index()
        found["agreement"] = agreement.melt("metric", var_name="other", value_name="spearman")
        gaps = [
            (f"{prefix}ranks", *gap)
            for prefix, ranking in rankings.items()
            for gap in _gaps(study, cells, settings, ranking.methods, eligible[prefix])
        ]
        found["left_out"] = pd.DataFrame(gaps, columns=LEFT_OUT)
        for name, table in found.items():
            parts[name].append(table.assign(scope=scope))
    return {name: pd.concat([t for t in own if len(t)] or own, ignore_index=True) for name, own in parts.items()}
