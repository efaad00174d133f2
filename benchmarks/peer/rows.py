"""The rows of the table, and their goals."""

from collections.abc import Iterable
from typing import Any

from benchmarks.peer.pages import Job
from docxeval.common.load import OtherLoad

GOALS = {  # any other case: 1
    "full_page": 2.5,
    "full_page_default": 8,
    "explain_page": 4,
    "plain_backend": 1.5,
    "explain_beside_busy": 1 / 3,
    "vision_language": 5,
    "ordered_metrics": 4,
    "setup_funsd": 10,
    "setup_cord": 25,
    "gpu_default_against_tf32": 8,
    "gpu_default_against_float32": 8,
    "gpu_float32": 2.5,
}
KEY = ["case", "model", "processor"]

Row = dict[str, Any]


def timing(case: str, ours_s: float, peer_s: float, **more: Any) -> Row:
    return {
        "case": case,
        "ours_s": ours_s,
        "peer_s": peer_s,
        "ratio": peer_s / ours_s,
        "goal": GOALS.get(case, 1),
    } | more


def row(case: str, job: Job, ours_s: float, peer_s: float, batches: dict[str, int], **more: Any) -> Row:
    page = {"page": job.document.id, "tokens": len(job.features.window.ids), "page_groups": job.real_groups}
    more |= {"precision": job.explainer.network.fast, "targets": len(job.targets)}
    more |= {"peer_batches": " ".join(f"{name}={size}" for name, size in batches.items())}
    return timing(case, ours_s, peer_s, **more, **page, groups=len(job.features.groups), cuts=str(job.cuts))


def page_row(
    case: str, job: Job, own: dict[str, float], theirs: dict[str, float], batches: dict[str, int], **more: Any
) -> Row:
    total = sum(own.values())
    print("  ours / peer:", ", ".join(f"{kind} {own[kind]:.2f} / {theirs[kind]:.2f} s" for kind in theirs))
    return row(case, job, total, sum(theirs.values()), batches, ordered_share=own["ordered"] / total, **more)


def announced(rows: Iterable[Row], model: str, machine: Row) -> list[Row]:
    """Print each row as it is measured, and note on what."""
    found, load = [], OtherLoad()
    for each in rows:
        verdict = "" if each["ratio"] >= each["goal"] else f", under its goal of {each['goal']:.2g}"
        times = "{case}: {ours_s:.3g} s against {peer_s:.3g} s, {ratio:.3g}x".format(**each)
        print(model, times + verdict, flush=True)
        found.append({"case": each["case"], "model": model} | machine | each | {"other_load": load()})
    return found
