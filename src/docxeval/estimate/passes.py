"""Count the work that one page takes. Equal masks run once and searches stop early, so these are near upper bounds."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from docxeval.config import ProbeSettings, SweepSettings
from docxeval.engine.features import CELL, PATCH
from docxeval.engine.game import CHECKED
from docxeval.engine.gradients import TARGETS_PER_COPY
from docxeval.engine.sweep import combinations
from docxeval.methods import BUILT_IN
from docxeval.metrics.table import INFO
from docxeval.plugins import MethodSpec
from docxeval.probes.curves import EFFECTIVE_STEPS

# Passes are `curve` (reduced precision, one target's last layer), `fast`, `fine` and `float32` (every target's), and
# `gradient` (forward with a graph, or backward). The other kinds are work around them, which `speed` describes.
PASSES = ("curve", "fast", "fine", "float32", "gradient")
NON_NEGATIVE = {"saliency", "guided_backprop", "raw_attention", "attention_rollout"}
TIMED_POINTS = 200  # `gradient` is timed on so many, so it holds the cost of their calls

Work = Counter[str]


@dataclass(frozen=True)
class Shape:
    """The size of one window's game."""

    modalities: tuple[str, ...]
    tokens: int  # that are not special
    words: int
    targets: int
    image_size: int

    @property
    def patches(self) -> int:
        return (self.image_size // PATCH) ** 2 * ("image" in self.modalities)

    @property
    def streams(self) -> int:
        """The modalities that words have."""
        return len(set(self.modalities) - {"image"})

    @property
    def groups(self) -> int:
        return self.words * self.streams + self.patches


def times(count: int, work: Work) -> Work:
    return Counter({kind: count * amount for kind, amount in work.items()})


def _slides(length: int, size: int) -> int:
    return math.ceil(max(length - size, 0) / max(size // 2, 1)) + 1


def _gradients(shape: Shape, points: int, forwards: int = 1) -> Work:
    rounds = math.ceil(shape.targets / max(shape.targets // TARGETS_PER_COPY, 1))
    calls = math.ceil((forwards + rounds) * max(1 - points / TIMED_POINTS, 0))
    return Counter(gradient=points * (forwards + shape.targets), call=calls)


def method_work(shape: Shape, spec: MethodSpec) -> dict[str, Work]:
    """A built-in method's work in parts, each under a name that is the same for the methods that share it."""
    if spec.file is not None or spec.use not in BUILT_IN:
        return {}
    function = BUILT_IN[spec.use]
    names = function.__code__.co_varnames[1 : function.__code__.co_argcount]
    option = dict(zip(names, function.__defaults__ or (), strict=True)) | spec.options
    match spec.use:
        case "saliency" | "input_x_gradient":
            return {"gradient": _gradients(shape, 1)}
        case "raw_attention" | "attention_rollout":
            return {"attention": Counter(fine=1, call=1)}
        case "feature_ablation":
            return {"singles": Counter(fine=shape.groups)}
        case "lime":
            return {f"lime {option['samples']}": Counter(fine=option["samples"]), spec.key: Counter(lime=shape.targets)}
        case "kernel_shap":
            return {"total": Counter(fine=1), spec.key: Counter(fast=option["samples"], kernel_shap=1)}
        case "hierarchical_shapley":
            pairs = max(int(option["budget"] * shape.groups) - shape.groups - 1, 0) // 2
            return {"total": Counter(fine=1), "singles": Counter(fine=shape.groups), spec.key: Counter(fast=2 * pairs)}
        case "guided_backprop":
            own = _gradients(shape, 1)
        case "integrated_gradients" | "gradient_shap":
            own = _gradients(shape, option.get("steps") or option["samples"])
        case "deeplift":
            own = _gradients(shape, 1, forwards=2)
        case "deep_shap":
            own = _gradients(shape, option["references"], forwards=2)
        case "occlusion":
            cells = _slides(shape.image_size // CELL, max(option["pixels"] // CELL, 1)) ** 2 if shape.patches else 0
            own = Counter(fine=shape.streams * _slides(shape.tokens, option["tokens"]) + cells, occlusion=1)
        case "random":
            own = Counter()
        case _:
            return {}
    return {spec.key: own}


def _shared(shape: Shape, methods: Iterable[MethodSpec]) -> dict[str, Work]:
    return {name: work for spec in methods for name, work in method_work(shape, spec).items()}


def _tolerant(work: Work) -> Work:
    """On a noisy copy, small effects run in reduced precision, taking it that their check passes."""
    if work["fine"] < 2 * CHECKED:
        return work
    return work - Counter(fine=work["fine"]) + Counter(fast=work["fine"], check=CHECKED)


def attribute_work(shape: Shape, methods: Iterable[MethodSpec]) -> Work:
    return sum(({"total": Counter(fine=1)} | _shared(shape, methods)).values(), Counter())


def finding_work(shape: Shape, findings: Mapping[str, Mapping[str, int]]) -> Work:
    work: Work = Counter()
    if options := findings.get("interactions"):
        within = shape.words + shape.targets * min(options["words"], shape.words) * (2**shape.streams - 2)
        work["fine"] += 2 ** len(shape.modalities) - 2 + (within if options["words"] else 0)
    if options := findings.get("counterfactuals"):
        work["float32"] += 1 + shape.words + shape.patches + shape.targets * options["passes"]
    return work


def evaluate_work(shape: Shape, methods: list[MethodSpec], metrics: Iterable[str], probes: ProbeSettings) -> Work:
    """What the built-in metrics need beyond the attributions."""
    metrics, groups, work = set(metrics) & INFO.keys(), shape.groups, Counter[str]()
    methods = list({spec.key: spec for spec in methods}.values())
    inner = min(probes.curve_steps, groups) - 1  # a curve's ends are known
    if curves := bool(metrics & {"aopc", "abpc", "suf", "mon"}):
        work["curve"] += len(methods) * shape.targets * 2 * inner
    if "eff_comp" in metrics:  # scores of one sign are in the order of the ascending curve
        own = sum(not curves or spec.use not in NON_NEGATIVE or spec.options.get("signed", False) for spec in methods)
        work["curve"] += own * shape.targets * min(inner, EFFECTIVE_STEPS - 1)
    if "aopc" in metrics:
        work["fast"] += probes.random_orders * inner
    work["fast"] += probes.subsets * len({name.rpartition("_")[2] for name in metrics if INFO[name].family})
    if "infid" in metrics:
        work += Counter(fast=probes.infidelity_draws, noise=probes.infidelity_draws)
    chunks = bool(metrics & {"non_sens", "mon_corr"})
    if chunks and probes.chunks < groups:
        work["fine"] += probes.chunks
    singles = "faith_est" in metrics or (chunks and probes.chunks >= groups)
    if singles and "singles" not in _shared(shape, methods):
        work["fine"] += groups
    if metrics & {"max_sens", "avg_sens"}:
        again = map(_tolerant, _shared(shape, methods).values())
        work += times(probes.sensitivity_draws, sum(again, Counter(noise=1, call=1)))
    return work


def sweep_work(modalities: tuple[str, ...], sweep: SweepSettings) -> Work:
    """For one window."""
    count = len(combinations(modalities))
    return Counter(fast=1 + count * len(sweep.fractions) * sweep.repeats, call=1 + count, features=1)


def timings_work(shape: Shape, methods: Mapping[str, MethodSpec], probes: ProbeSettings, compared: bool) -> Work:
    """Each metric alone on occlusion; where methods are `compared`, ours twice and Captum's once for each target."""
    occlusion = [methods["occlusion"]]
    work = sum((evaluate_work(shape, occlusion, [name], probes) for name in INFO), attribute_work(shape, occlusion))
    for spec in methods.values() if compared else ():
        single = attribute_work(replace(shape, targets=1), [spec])
        work += times(2, attribute_work(shape, [spec]))
        work["float32"] += shape.targets * sum(single[kind] for kind in PASSES)
    return work
