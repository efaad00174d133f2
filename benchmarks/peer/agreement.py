"""Check that both libraries give the same numbers wherever they define the same thing.

Left out: whatever draws at random (gradient_shap, lime, kernel_shap, aopc's random orders, subsets, noise), the
activation rules that Captum lacks for GELU (guided_backprop, deeplift, deep_shap), mon, where the peer leaves out the
step from the baseline, and eff_comp, where it counts the steps that change f and we stop at the first.
"""

import numpy as np

from benchmarks.peer.ours import Ours
from benchmarks.peer.pages import Job
from benchmarks.peer.process import Peer

SAME_METHODS = ("saliency", "input_x_gradient", "integrated_gradients", "feature_ablation", "occlusion")
SCORED = "integrated_gradients"
TOLERANCE = 1e-3  # of the largest value
ROUNDING = 1e-6  # of a float32 probability, which is what the peer subtracts
# The peer's occlusion scales by the first window of each batch, so a clipped window must not start one.
BATCHES = {"forward": 64, "backward": 4, "targets": 1}


def check(peer: Peer, job: Job) -> dict[str, float]:
    """Each result's largest difference, as a share of what is allowed. Stops the benchmark if one is over."""
    peer.load(job)
    ours, pairs = Ours(job), {}
    for method in SAME_METHODS:
        for route in "torchxai", "captum":
            theirs = peer.ask("attribute", method=method, route=route, batches=BATCHES)
            pairs[f"{method} ({route})"] = ours.attribute(method), theirs
    scores = ours.ordered(SCORED) | ours.unordered(SCORED)
    pairs |= {
        name: (scores[name], theirs) for name, theirs in peer.ask("score", method=SCORED, batches=BATCHES).items()
    }
    gaps = {
        name: float(np.abs(own - np.array(theirs)).max() / (TOLERANCE * np.abs(own).max() + ROUNDING))
        for name, (own, theirs) in pairs.items()
    }
    if wrong := [name for name, gap in gaps.items() if not gap <= 1]:
        lines = "\n".join(f"{name}:\n  ours {pairs[name][0].tolist()}\n  peer {pairs[name][1]}" for name in wrong)
        raise SystemExit(f"The libraries disagree on {job.document.id}, so their times mean nothing.\n{lines}")
    return gaps
