"""The game of a transformers model, which also has raw inputs, gradients and, in most models, attention."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from docxeval.backends.base import Backend
from docxeval.backends.rules import Rule
from docxeval.common.seeds import Seed
from docxeval.engine.attribution import ValuePool
from docxeval.engine.bias import through_bias
from docxeval.engine.game import Game
from docxeval.engine.network import Network, report_overflow
from docxeval.features.baselines import baseline, chosen_baselines
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.features.streams import StreamFeatures, has_layout_stream
from docxeval.settings.catalog import Need
from docxeval.targets.readout import Readout
from docxeval.targets.spec import TargetSpec

T = TypeVar("T")
Inputs = Callable[[slice], dict[str, Tensor]]  # builds one batch
References = Callable[[int], Sequence[Mapping[str, Tensor]]]  # so many other documents' values, by modality

CHECKED = 16  # masks on which reduced precision is compared with the finer one


class NetworkGame(Game):
    """`x` and `baseline` are the (V,) raw embeddings and pixels, on the model's device."""

    features: EmbeddedFeatures
    pool: ValuePool

    def __init__(
        self,
        network: Network,
        features: EmbeddedFeatures,
        targets: Sequence[TargetSpec],
        seed: Seed = (0, ""),
        *,
        log_odds: bool = False,
        pool: ValuePool | None = None,
        references: References = lambda count: (),
    ) -> None:
        readout = Readout(targets, network.task, features.window, network.device, log_odds)
        super().__init__(features, targets, readout, pool or ValuePool(features), seed)
        self.network, self.device, self.references = network, network.device, references
        self.x, self.baseline = features.x, baseline(features, chosen_baselines(features), seed)
        self.own_backend: Backend | None = None  # in place of the network's
        self.tolerance = 0.0  # the share of their norm by which rounding may move small effects

    @property
    def backend(self) -> Backend:
        return self.own_backend or self.network.backend

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return max(1, self.network.batch_tokens // self.features.length)

    @property
    def rounds_fast_passes(self) -> bool:  # type: ignore[override]
        return self.network.fast != self.network.fine

    @property
    def baselines(self) -> dict[str, str]:
        return chosen_baselines(self.features)

    @property
    def fallback(self) -> str | None:
        return self.network.fallback

    def offers(self, need: Need) -> bool:
        return self.network.offers(need)

    def patiently(self, work: Callable[[], T]) -> T:
        return self.network.patiently(work)

    def findings(self) -> dict[str, Any]:
        return through_bias(self, self.backend, self.features)

    # Masks

    def odds(self, parts: dict[str, Tensor], which: Tensor, precision: str, rule: Rule | None = None) -> Tensor:
        """One pass: the (batch, k, W) log-odds of the (batch, k) targets."""
        logits = self.backend.logits(self.features, parts, self.readout.rows(which), precision, rule)
        return self.readout.odds(logits, which)

    def _intact_odds(self, precision: str | None = None) -> Tensor:
        precision = precision or self.network.fine
        if (key := ("intact", self.backend.name, precision)) not in self._memo:
            self._memo[key] = self.odds(self.features.split(self.x[None]), self.readout.every[None], precision)[0], 0
        return self._memo[key][0]

    @torch.no_grad()
    def _drops(self, inputs: Inputs, which: Tensor, precision: str) -> Tensor:
        """f(x) - f for each input's row of targets. Nothing in the first loop waits for the device."""
        which = which.to(self.device)

        def run(batch: slice, precision: str) -> Tensor:
            intact, odds = self._intact_odds(precision), self.odds(inputs(batch), which[batch], precision)
            return self.readout.drop(intact, odds, which[batch])

        drops = torch.empty(which.shape, dtype=torch.float64, device=self.device)
        for batch in self.batches(len(which)):
            drops[batch] = run(batch, precision)
        self.passes += len(which)
        drops = drops.cpu()
        for batch in self.batches(len(which)):
            if precision != "float32" and not drops[batch].isfinite().all():
                report_overflow(self.network.fast)
                drops[batch] = run(batch, "float32")
        return drops

    def _drop_masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        keep, columns = keep.to(self.device), slice(None) if atoms else self.features.group_of_atom.to(self.device)

        def drops(precision: str, every: int = 1) -> Tensor:
            masks, mix = keep[::every], partial(self.features.mix, x=self.x, baseline=self.baseline)
            return self._drops(lambda batch: mix(masks[batch][:, columns]), which[::every], precision)

        network, every = self.network, len(keep) // CHECKED
        if not fast and self.tolerance and self.rounds_fast_passes and every > 1:
            rough = drops(network.fast)
            if _relative_size(rough[::every] - drops(network.fine, every), rough) < self.tolerance:
                return rough
        return drops(network.fast if fast else network.fine)

    # Raw inputs

    def drop_at(self, points: Tensor, *, fast: bool = False) -> Tensor:
        """f(x) - f at (M, V) raw inputs, as (M, K)."""
        precision = self.network.fast if fast else self.network.fine
        which = self.readout.every.expand(len(points), -1)
        return self._drops(lambda batch: self.features.split(points[batch]), which, precision)

    def forward(self, points: Tensor) -> Tensor:
        """f at (M, V) raw inputs, differentiable and on the device, for other libraries' methods."""
        self.passes += len(points) * (2 if points.requires_grad else 1)
        which = self.readout.every.expand(len(points), -1)
        return self.readout.value(self.odds(self.features.split(points), which, "float32"), which)

    def moved(self, step: Tensor, draw: int, tolerance: float) -> Self:
        """The game at x + step, with the same baseline and targets."""
        return self.replace(x=self.x + step.to(self.x), draw=draw, pool=ValuePool(self.features), tolerance=tolerance)

    def in_detail(self) -> Self:
        """The game whose attributions keep their raw scores, which can take gigabytes. It has no noise for `infid`."""
        pool = ValuePool(self.features)
        pool.detailed = True
        return self.replace(pool=pool)

    def by_stream(self) -> Game:
        if not has_layout_stream(self.features):
            return self

        def make() -> Game:
            features = StreamFeatures(self.features)
            return self.replace(
                features=features,
                x=features.x,
                baseline=features.join(features.regrouped(self.features.split(self.baseline))),
                pool=ValuePool(features, self.pool.seed, self.pool.draws, self.pool.deviation),
                references=lambda count: list(map(features.regrouped, self.references(count))),
            )

        return self.once("by stream", make)

    def has_modules(self, classes: tuple[type, ...]) -> bool:
        return any(isinstance(module, classes) for module in self.network.checkpoint.model.modules())

    def fitted(self, other: Mapping[str, Tensor]) -> Tensor:
        """Another document's values as (V,), cut or filled with b to the length of x."""
        values = self.baseline.clone()
        for own, given in zip(self.features.split(values).values(), other.values(), strict=True):
            own[: len(given)] = given[: len(own)]
        return values

    def shaped(self, values: Tensor) -> tuple[Tensor, ...]:
        """(V,) -> a tensor per modality, (1, tokens, width) or (1, 3, height, width)."""
        return self.features.shaped(values)

    def flat(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """A batch of `shaped` tensors -> (batch, V)."""
        return self.features.flat(inputs)

    def group_of_value(self) -> Tensor:
        """(V,), on the device."""
        return self.features.group_of_atom.repeat_interleave(self.features.atom_width).to(self.device)

    def _group_sums(self, values: Tensor) -> Tensor:
        return self.features.group_sums(self.features.atom_sums(values))

    def inner_products(self) -> Tensor:
        x, b = self.x, self.baseline
        return self._group_sums(torch.stack([x * x, x * b, b * b]))

    def differs(self) -> Tensor:
        return self._group_sums((self.x != self.baseline).float()) > 0

    # Attention

    def attending(self) -> Tensor:
        """(K, sequence) the share with which each target reads each token of the last layer."""
        self.require("attention")
        if self.network.task.name == "cls":
            return self.once("pooling", lambda: self.backend.pooling(self.features)).expand(self.n_targets, -1)
        shares = self.readout.shares
        return shares.new_zeros(self.n_targets, self.features.length).scatter_add_(1, self.readout.tokens, shares)

    @torch.no_grad()
    def attention(self) -> list[Tensor]:
        """Each layer's attention, averaged over heads: (sequence, sequence), and for the last, each target's row."""

        def compute() -> list[Tensor]:
            shares, parts = self.attending(), self.features.split(self.x[None])
            rows = shares.any(0).nonzero()[:, 0]
            *lower, last = self.backend.attention(self.features, parts, rows, self.network.fine)
            self.passes += 1
            return [*(layer.double() for layer in lower), shares[:, rows] @ last.double()]

        return self.once("attention", compute)


def _relative_size(errors: Tensor, values: Tensor) -> float:
    """The ratio of their root mean squares, averaged over the columns; NaN if a column of values is all zero."""
    scale = values.abs().amax(0)  # keeps the squares from underflowing
    return float(((errors / scale).square().mean(0) / (values / scale).square().mean(0)).sqrt().mean())
