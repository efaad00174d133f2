"""The CPU's cases against the authors' library."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.peer import agreement, ours
from benchmarks.peer.machine import count_flop, product_rate
from benchmarks.peer.pages import Job
from benchmarks.peer.process import Peer
from benchmarks.peer.rows import Row, page_row, row
from benchmarks.peer.work import METHODS

FEW_METHODS = ("input_x_gradient", "occlusion", "kernel_shap")  # one that backpropagates, and two that remove


def check(peer: Peer, job: Job) -> None:
    gaps = agreement.check(peer, job)
    worst = max(gaps, key=gaps.get)
    print(f"{len(gaps)} results agree; {worst} is nearest its tolerance, at {gaps[worst]:.1%}.")


def full_page(peer: Peer, job: Job, routes: dict[str, str]) -> Iterator[Row]:
    """Each method alone, which fills in the peer's faster `routes`, and then all with their metrics."""
    peer.load(job)
    batches = peer.ask("tune")
    for method in METHODS:
        own_s = ours.time_method(job, method)
        peer_s, routes[method] = peer.ask("time_method", method=method, batches=batches)
        yield row(f"method_{method}", job, own_s, peer_s, batches, peer_route=routes[method])

    rate, own = product_rate(), ours.time_page(job)
    theirs = peer.ask("time_page", batches=batches, routes=routes)
    default = _by_default(job)
    usual = ours.time_page(default)
    sustained, rate = count_flop(lambda: ours.time_page(job)) / sum(own.values()), max(rate, product_rate())
    speed = {"ours_gflops": sustained / 1e9, "product_gflops": rate / 1e9, "product_share": sustained / rate}
    yield page_row("full_page", job, own, theirs, batches, **speed)
    yield page_row("full_page_default", default, usual, theirs, batches)
    yield row("ordered_metrics", job, own["ordered"], theirs["ordered"], batches)


def _by_default(job: Job) -> Job:
    """At the default precision, with the weights packed as they are after a job's first page."""
    default = replace(job, precision=job.settings.precision)
    ours.time_method(default, "saliency")
    return default


def padded(peer: Peer, jobs: dict[str, Job], routes: dict[str, str]) -> Iterator[Row]:
    """Against the authors' set-up."""
    batches = None  # padded pages are equally long, so one search serves them all
    for dataset, job in jobs.items():
        peer.load(job, job.settings.window)
        batches, default = batches or peer.ask("tune"), _by_default(job)
        own, theirs = ours.time_page(default), peer.ask("time_page", batches=batches, routes=routes)
        yield page_row(f"setup_{dataset}", default, own, theirs, batches)


def paper_counts(peer: Peer, job: Job) -> Iterator[Row]:
    """A few methods with every metric, where every word is a target and no groups are merged."""
    steps = min(job.cuts.curve_steps, job.real_groups)  # a step removes at least one group
    job = replace(job, cuts=replace(job.cuts, targets=len(job.targets), curve_steps=steps))
    peer.load(job)
    batches, default = peer.ask("tune"), _by_default(job)
    routes = {method: peer.ask("time_method", method=method, batches=batches, budget=0)[1] for method in FEW_METHODS}
    own = ours.time_page(default, FEW_METHODS)
    theirs = peer.ask("time_page", batches=batches, routes=routes, methods=FEW_METHODS)
    yield page_row("paper_counts", default, own, theirs, batches)
