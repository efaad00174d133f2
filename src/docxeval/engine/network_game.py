"""The game of a transformers model, which also has raw inputs, gradients and, in most models, attention."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from docxeval.backends.base import Backend
from docxeval.backends.rules import Rule
from docxeval.common.seeds import Seed
from docxeval.engine import merging
from docxeval.engine.attribution import ValuePool
from docxeval.engine.bias import through_bias
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.engine.precision import ROUNDING, report_overflow
from docxeval.features.baselines import baseline, chosen_baselines
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.features.streams import StreamFeatures, has_layout_stream
from docxeval.settings.catalog import Need
from docxeval.targets.readout import Readout
from docxeval.targets.spec import TargetSpec

T = TypeVar("T")
Inputs = Callable[[merging.Batch], tuple[dict[str, Tensor], Tensor | None]]  # a batch's values, and its tokens to run
References = Callable[[int], Sequence[Mapping[str, Tensor]]]  # so many other documents' values, by modality

CHECKED = 16  # masks on which reduced precision is compared with the finer one
HOPELESS = 3  # times the tolerance; all masks together may still pass where those few come closer than this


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
        self._ends: dict[object, Tensor] = {}  # the log-odds at x and at b, which serve both units

    @property
    def backend(self) -> Backend:
        return self.own_backend or self.network.backend

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return max(1, self.network.batch_tokens // self.features.length)

    @property
    def rounding(self) -> float:  # type: ignore[override]
        return ROUNDING[self.network.fast]

    @property
    def baselines(self) -> dict[str, str]:
        return chosen_baselines(self.features)

    @property
    def fallback(self) -> str | None:
        return self.network.fallback

    def replace(self, **changes: Any) -> Self:
        return super().replace(**changes, _ends=self._ends if changes.keys() == {"readout"} else {})

    def offers(self, need: Need) -> bool:
        return self.network.offers(need)

    def patiently(self, work: Callable[[], T]) -> T:
        return self.network.patiently(work)

    def findings(self) -> dict[str, Any]:
        return through_bias(self, self.backend, self.features)

    # Masks

    def odds(
        self,
        parts: dict[str, Tensor],
        which: Tensor,
        precision: str,
        rule: Rule | None = None,
        tokens: Tensor | None = None,
    ) -> Tensor:
        """One pass: the (batch, k, W) log-odds of the (batch, k) targets."""
        logits = self.backend.logits(self.features, parts, self.readout.rows(which), precision, rule, tokens=tokens)
        return self.readout.odds(logits, which)

    def _intact_odds(self, precision: str | None = None) -> Tensor:
        precision, every = precision or self.network.fine, self.readout.every[None]
        if (key := ("intact", self.backend.name, precision)) not in self._ends:
            known = self.backend.intact(self.features) if self.x is self.features.x and precision == "float32" else None
            if known is None:
                self._ends[key] = self.odds(self.features.split(self.x[None]), every, precision)[0]
            else:
                self._ends[key] = self.readout.odds(known[self.readout.rows(every)], every)[0]
        return self._ends[key]

    @torch.no_grad()
    def _total(self) -> Tensor:
        every, precision = self.readout.every[None], self.network.fine
        if (key := ("empty", self.backend.name)) not in self._ends:
            _, inputs, (batch,) = self._batched(torch.zeros(1, self.n_groups, dtype=torch.bool), atoms=False)
            parts, tokens = inputs(batch)
            self._ends[key] = self.odds(parts, every, precision, None, tokens)
        total = self.readout.drop(self._intact_odds(), self._ends[key], every)[0].cpu()
        if not total.isfinite().all():
            return super()._total()
        self.passes += 1
        return total

    @torch.no_grad()
    def _drops(self, inputs: Inputs, batches: list[merging.Batch], which: Tensor, precision: str) -> Tensor:
        """f(x) - f for each input's row of targets. Nothing in the first loop waits for the device."""
        which = which.to(self.device)

        def run(batch: merging.Batch, precision: str) -> Tensor:
            (parts, tokens), own = inputs(batch), which[batch.inputs]
            return self.readout.drop(self._intact_odds(precision), self.odds(parts, own, precision, None, tokens), own)

        drops = torch.empty(which.shape, dtype=torch.float64, device=self.device)
        for batch in batches:
            drops[batch.inputs] = run(batch, precision)
        self.passes += len(which)
        drops = drops.cpu()
        for batch in batches:
            if precision != "float32" and not drops[batch.inputs].isfinite().all():
                report_overflow(self.network.fast)
                drops[batch.inputs] = run(batch, "float32")
        return drops

    def _batched(self, keep: Tensor, atoms: bool) -> tuple[Tensor, Inputs, list[merging.Batch]]:
        """The order in which some masks run, and their batches in that order."""
        features, order, keep = self.features, torch.arange(len(keep)), keep.to(self.device)
        keep = keep if atoms else keep[:, features.group_of_atom.to(self.device)]
        batches = list(map(merging.Batch, self.batches(len(keep))))
        if len(keep) and self.backend.merges(features):
            blank = merging.blank_tokens(features, merging.alike_at(features, self.baseline), keep)
            lengths, ranked = merging.lengths_of(blank).sort(descending=True, stable=True)
            if lengths[-1] < features.length:
                order, keep, blank = ranked, keep[ranked], blank[ranked]
                batches = list(merging.batches_of(lengths.tolist(), features.length, self.batch_size))

        def inputs(batch: merging.Batch) -> tuple[dict[str, Tensor], Tensor | None]:
            tokens = None if batch.length is None else merging.chosen_tokens(blank[batch.inputs], batch.length)
            return features.mix(keep[batch.inputs], self.x, self.baseline), tokens

        return order, inputs, batches

    def _drop_masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        def drops(precision: str, chosen: Tensor | slice = slice(None)) -> Tensor:
            order, inputs, batches = self._batched(keep[chosen], atoms)
            return self._drops(inputs, batches, which[chosen][order], precision)[order.argsort()]

        network, every = self.network, len(keep) // CHECKED
        if fast or not (self.tolerance and self.rounds_fast_passes and every > 1):
            return drops(network.fast if fast else network.fine)
        checked = torch.arange(len(keep)) % every == 0
        found = torch.empty(which.shape, dtype=torch.float64)
        found[checked] = exact = drops(network.fine, checked)
        errors = drops(network.fast, checked) - exact
        if _relative_size(errors, exact) < HOPELESS * self.tolerance:
            found[~checked] = drops(network.fast, ~checked)
            if _relative_size(errors, found) < self.tolerance:
                return found
        found[~checked] = drops(network.fine, ~checked)
        return found

    # Raw inputs

    def drop_at(self, points: Tensor, *, fast: bool = False) -> Tensor:
        """f(x) - f at (M, V) raw inputs, as (M, K)."""
        precision = self.network.fast if fast else self.network.fine
        which = self.readout.every.expand(len(points), -1)
        batches = list(map(merging.Batch, self.batches(len(points))))
        return self._drops(lambda batch: (self.features.split(points[batch.inputs]), None), batches, which, precision)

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
