"""The peer's process: it answers one line of JSON with another, and is idle while our side is timed."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from benchmarks.peer.their_draws import OnSharedDraws
from benchmarks.peer.their_methods import AT_ONCE, GROUPED, ROUTES, Batches, by_captum, by_torchxai
from benchmarks.peer.their_metrics import Theirs
from benchmarks.peer.their_model import Page
from benchmarks.peer.work import METHODS, Cuts, best_size, fastest, timed, whole_page


class Worker:
    def start(self, threads: int, device: str, options: dict[str, Any]) -> dict[str, str]:
        torch.set_num_threads(threads)
        self.device, self.options = device, options
        return {name: version(name) for name in ("torchxai-tools", "captum", "torch", "transformers")}

    def allow_tf32(self, allowed: bool) -> None:
        torch.set_float32_matmul_precision("high" if allowed else "highest")

    def load(self, folder: str, cuts: dict[str, int], padded_to: int | None) -> list[float]:
        """Take up a page, and give its targets' probabilities."""
        torch.manual_seed(0)
        self.page, self.cuts = Page(Path(folder), padded_to, self.device), Cuts(**cuts)
        return self.page(*self.page.inputs)[0].tolist()

    def tune(self) -> dict[str, int]:
        """The batch sizes at which this page runs fastest."""
        page = self.page

        @torch.no_grad()
        def forward(size: int) -> None:
            page(*(part.expand(size, *part.shape[1:]) for part in page.inputs))

        def backward(size: int, targets: int) -> None:
            cuts = replace(self.cuts, samples=size)
            by_torchxai(page, "integrated_gradients", page.inputs, cuts, Batches(1, size, targets))

        targets = min({1, len(page.targets)}, key=lambda count: fastest(partial(backward, 1, count)))
        points = best_size(partial(backward, targets=targets), self.cuts.samples)
        return asdict(Batches(best_size(forward, 64), points, targets))

    def attribute(self, method: str, route: str, batches: dict[str, int]) -> list[list[float]]:
        """The (K, N) group sums."""
        maps = ROUTES[route](self.page, method, self.page.inputs, self.cuts, Batches(**batches))
        if method == "saliency":  # the peer's is signed
            maps = [tuple(part.abs() for part in each) for each in maps]
        return [self.page.group_sums(each, method in GROUPED).tolist() for each in maps]

    def score(self, method: str, batches: dict[str, int]) -> dict[str, list[float]]:
        side = Theirs(self.page, self.cuts, Batches(**batches), {}, self.options)
        side.attribute(method)
        scores = side.ordered(method) | side.unordered(method)
        return {name: [float(value) for value in values] for name, values in scores.items()}

    def as_authors(self, method: str, draws: str) -> dict[str, list]:
        """A method's raw maps and all their scores, on the random draws in a file, with the model in float64."""
        self.page.model.double()
        return OnSharedDraws(self.page, self.cuts, self.options, torch.load(draws)).results(method)

    def time_method(self, method: str, batches: dict[str, int], budget: float = 1) -> tuple[float, str]:
        """The faster route's seconds, and its name."""
        given = self.page, method, self.page.inputs, self.cuts, Batches(**batches)
        seconds = {"torchxai": fastest(partial(by_torchxai, *given), budget)}
        # Captum repeats its work for each target, so one of them shows whether it can win.
        count = len(self.page.targets)
        if method in AT_ONCE or count * timed(partial(by_captum, *given, 1))[0] < 1.2 * seconds["torchxai"]:
            seconds["captum"] = fastest(partial(by_captum, *given), budget)
        return min((time, route) for route, time in seconds.items())

    def time_page(
        self, batches: dict[str, int], routes: dict[str, str], methods: Sequence[str] = METHODS
    ) -> dict[str, float]:
        self.page.batch = batches["forward"]
        return whole_page(Theirs(self.page, self.cuts, Batches(**batches), routes, self.options), self.cuts, methods)


if __name__ == "__main__":
    worker, answers = Worker(), sys.stdout
    sys.stdout = sys.stderr
    for line in sys.stdin:
        action, arguments = json.loads(line)
        print(json.dumps(getattr(worker, action)(**arguments)), file=answers, flush=True)
