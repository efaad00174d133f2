"""The work that methods and the metrics' probes take on one page. Searches may stop early, and then take less."""

from collections.abc import Iterable

import numpy as np

from docxeval.engine.cost import Shape, Work, times
from docxeval.engine.network_game import CHECKED
from docxeval.methods import method_work
from docxeval.probes import authors, removals
from docxeval.probes.curves import EFFECTIVE_STEPS, removed_counts
from docxeval.settings.config import ProbeSettings
from docxeval.settings.plugins import MethodSpec
from docxeval.settings.protocols import ATTENTION, REPEATABLE, as_authors, built_in

NON_NEGATIVE = {"saliency", "guided_backprop", "raw_attention", "attention_rollout"}


def _shared(shape: Shape, methods: Iterable[MethodSpec]) -> dict[str, Work]:
    return {name: work for spec in methods for name, work in method_work(shape, spec).items()}


def _tolerant(work: Work) -> Work:
    """On a noisy copy, small effects run in reduced precision, taking it that their check passes."""
    if work["fine"] < 2 * CHECKED:
        return work
    return work - Work(fine=work["fine"]) + Work(fast=work["fine"], check=CHECKED)


def _levels(metrics: Iterable[str]) -> set[str]:
    return {name.rpartition("_")[2] for name in metrics if name.startswith(("faith_corr_", "sens_n_"))}


def attribute_work(shape: Shape, methods: Iterable[MethodSpec]) -> Work:
    return sum(({"total": Work(fine=1)} | _shared(shape, methods)).values(), Work())


def evaluate_work(shape: Shape, methods: list[MethodSpec], metrics: Iterable[str], probes: ProbeSettings) -> Work:
    """What the built-in metrics need beyond the attributions."""
    metrics, groups, work = set(metrics), shape.groups, Work()
    methods = list({spec.key: spec for spec in methods}.values())
    inner = min(probes.curve_steps, groups) - 1  # a curve's ends are known
    if curves := bool(metrics & {"aopc", "abpc", "suf", "mon"}):
        work["curve"] += len(methods) * shape.targets * 2 * inner
    if "eff_comp" in metrics:  # scores of one sign are in the order of the ascending curve
        own = sum(not curves or spec.use not in NON_NEGATIVE or spec.options.get("signed", False) for spec in methods)
        work["curve"] += own * shape.targets * min(inner, EFFECTIVE_STEPS - 1)
    if "aopc" in metrics:
        work["fast"] += probes.random_orders * inner
    work["fast"] += probes.subsets * len(_levels(metrics))
    if "infid" in metrics:
        work += Work(fast=probes.infidelity_draws, noise=probes.infidelity_draws)
    chunks = bool(metrics & {"non_sens", "mon_corr"})
    if chunks and probes.chunks < groups:
        work["fine"] += probes.chunks
    singles = "faith_est" in metrics or (chunks and probes.chunks >= groups)
    if singles and "singles" not in _shared(shape, methods):
        work["fine"] += groups
    if metrics & {"max_sens", "avg_sens"}:
        again = map(_tolerant, _shared(shape, methods).values())
        work += times(probes.sensitivity_draws, sum(again, Work(noise=1, call=1)))
    return work


def _authors_curves(groups: int, spec: MethodSpec, shared: bool, metrics: set[str], steps: int) -> int:
    """One target's masks. With `shared`, those on the curves of `corrected` are known."""
    counts, coarse = (authors.step_counts(groups, each) for each in (steps, authors.coarse_steps(steps)))
    down, up = removed_counts(groups, steps) if shared else [np.array([0, groups])] * 2
    masks, bottom = authors.FIRST_STEPS * ("mon" in metrics), np.array([0, groups])
    if metrics & {"aopc", "abpc", "suf"}:
        bottom = np.union1d(np.union1d(counts, groups - counts), up)
        masks += len(np.setdiff1d(counts, down)) + len(bottom) - len(up)
    if "eff_comp" in metrics:
        masks += len(np.setdiff1d(coarse, bottom if spec.use in ATTENTION else [0, groups]))
    return masks


def _authors_probes(groups: int, metrics: set[str], probes: ProbeSettings, shared: bool) -> Work:
    """Those that serve every method that is scored on so many groups."""
    work, counts = Work(), authors.step_counts(groups, probes.curve_steps)
    if "aopc" in metrics and not (shared and np.array_equal(counts, removed_counts(groups, probes.curve_steps)[0])):
        work["fast"] += probes.random_orders * (len(counts) - 2)
    for level in map(int, _levels(metrics)):
        known = shared and authors.subset_size(groups, level) == removals.subset_size(groups, level)
        work["fast"] += probes.subsets * (not known)
    if metrics & {"non_sens", "mon_corr"} and groups > probes.chunks:
        work["fine"] += len(authors.step_counts(groups, probes.chunks)) - 1
    return work + Work(fast=probes.infidelity_draws * ("infid" in metrics and not shared))


def authors_attribute_work(shape: Shape, methods: Iterable[MethodSpec], apart: bool) -> Work:
    """What the `authors` protocol adds. With `apart`, as on LiLT, it has other groups and shares nothing."""
    methods = list(methods)
    known = {} if apart else _shared(shape, methods)
    return sum((work for name, work in _shared(shape, map(as_authors, methods)).items() if name not in known), Work())


def authors_evaluate_work(
    shape: Shape, methods: list[MethodSpec], metrics: Iterable[str], probes: ProbeSettings, apart: bool
) -> Work:
    """Likewise, for the built-in metrics."""
    metrics, usual = set(metrics), {spec.key for spec in methods if not apart}
    variants = list({spec.key: spec for spec in map(as_authors, methods)}.values())
    attended = shape.words * (1 + apart) + shape.patches
    work = _authors_probes(shape.groups, metrics, probes, shared=not apart)
    if attended < shape.groups and any(built_in(spec) in ATTENTION for spec in variants):
        work += _authors_probes(attended, metrics, probes, shared=False)
    if apart and "singles" not in _shared(shape, variants) and metrics & {"faith_est", "non_sens", "mon_corr"}:
        work["fine"] += shape.groups
    uses = {built_in(spec) for spec in variants}
    for spec in variants:
        groups = attended if built_in(spec) in ATTENTION else shape.groups
        shared = spec.key in usual and groups == shape.groups
        if built_in(spec) != "guided_backprop" or "saliency" not in uses:  # the two have one map
            work["curve"] += shape.targets * _authors_curves(groups, spec, shared, metrics, probes.curve_steps)
        if metrics & {"max_sens", "avg_sens"}:
            once = list(method_work(shape, spec).values())
            if not (shared and built_in(spec) in REPEATABLE):
                work += times(probes.sensitivity_draws, sum(map(_tolerant, once), Work(call=1)))
            if built_in(spec) in {*ATTENTION, "occlusion"} or any(part["gradient"] for part in once):  # raw scores
                work = sum(once, work)
    return work


def context_work(shape: Shape, methods: Iterable[MethodSpec], metrics: Iterable[str], steps: int, orders: int) -> Work:
    """Of the curves that hold each target's own words. All end on the same mask, but each runs it."""
    curves = 2 * len({spec.key for spec in methods}) + orders * ("aopc" in metrics)
    return Work(fine=shape.targets * curves * steps)
