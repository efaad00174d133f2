"""What both sides are asked to do, and how far it is cut from the paper's counts."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import sklearn.linear_model  # noqa: F401  both sides import it at first use, which would be timed
import torch

# The peer has no attention methods. Those that get every metric come first. All three are signed, since a map of one
# sign would give us eff_comp for nothing, and they precede feature_ablation, whose passes would give us faith_est.
METHODS = (
    "integrated_gradients",
    "occlusion",
    "kernel_shap",
    "saliency",
    "input_x_gradient",
    "guided_backprop",
    "gradient_shap",
    "deeplift",
    "deep_shap",
    "feature_ablation",
    "lime",
)
ORDERED = ("aopc", "abpc", "suf", "mon", "eff_comp", "faith_est")  # those that the paper runs target by target
ROBUSTNESS = ("max_sens", "avg_sens")


@dataclass(frozen=True)
class Cuts:
    """The counts that differ from the paper's. A pass still sees the whole page."""

    targets: int
    scored: int  # methods that get every metric; the others get robustness alone
    curve_steps: int  # also of mon and eff_comp; neighbouring groups are merged to keep the paper's groups per step
    samples: int  # of integrated_gradients, gradient_shap, lime and kernel_shap; deep_shap gets half as many
    subsets: int  # per level; also the chunks, and the draws of infid
    sensitivity_draws: int
    occlusion_tokens: int
    occlusion_pixels: int

    def __str__(self) -> str:
        return " ".join(f"{name}={count}" for name, count in asdict(self).items())


def clock() -> str:
    """One thread's CPU time is its wall time on a quiet machine, and stays so on a busy one."""
    return "cpu" if torch.get_num_threads() == 1 and not torch.cuda.is_initialized() else "wall"


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.process_time() if clock() == "cpu" else time.perf_counter()


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = _now()
    result = work()
    return _now() - start, result


def fastest(work: Callable[[], Any], budget: float = 1.0) -> float:
    """The best of up to five runs, repeated only while they are short enough for noise to matter."""
    runs = [timed(work)[0]]
    while len(runs) < 5 and sum(runs) < budget:
        runs.append(timed(work)[0])
    return min(runs)


def best_size(run: Callable[[int], object], most: int) -> int:
    """Double the batch for as long as that makes an input cheaper."""
    size, best = 1, fastest(partial(run, 1), 0.5)
    while 2 * size <= most and (each := fastest(partial(run, 2 * size), 0.5) / (2 * size)) < best:
        size, best = 2 * size, each
    return size


def whole_page(side: Any, cuts: Cuts, methods: Sequence[str]) -> dict[str, float]:
    """Seconds per kind of work, for every method and its metrics on one side."""
    seconds: Counter[str] = Counter()
    for place, method in enumerate(methods):
        kinds = ["attribute", "robustness"] + (["ordered", "unordered"] if place < cuts.scored else [])
        for kind in kinds:
            seconds[kind] += timed(lambda: getattr(side, kind)(method))[0]  # noqa: B023
    return dict(seconds)
