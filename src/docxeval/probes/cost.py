"""The work that methods and the metrics' probes take on one page. Searches may stop early, and then take less."""

from collections.abc import Iterable

from docxeval.engine.cost import Shape, Work, times
from docxeval.engine.network_game import CHECKED
from docxeval.methods import method_work
from docxeval.probes.curves import EFFECTIVE_STEPS
from docxeval.settings.config import ProbeSettings
from docxeval.settings.plugins import MethodSpec

NON_NEGATIVE = {"saliency", "guided_backprop", "raw_attention", "attention_rollout"}


def _shared(shape: Shape, methods: Iterable[MethodSpec]) -> dict[str, Work]:
    return {name: work for spec in methods for name, work in method_work(shape, spec).items()}


def _tolerant(work: Work) -> Work:
    """On a noisy copy, small effects run in reduced precision, taking it that their check passes."""
    if work["fine"] < 2 * CHECKED:
        return work
    return work - Work(fine=work["fine"]) + Work(fast=work["fine"], check=CHECKED)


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
    levels = {name.rpartition("_")[2] for name in metrics if name.startswith(("faith_corr_", "sens_n_"))}
    work["fast"] += probes.subsets * len(levels)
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
