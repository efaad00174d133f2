"""A window, a model and a baseline as one function: from masks or inputs to all K targets."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.attribution import Pool
from docxeval.engine.baselines import baseline, chosen_baselines
from docxeval.engine.features import Features
from docxeval.engine.network import report_overflow
from docxeval.engine.rules import Plain
from docxeval.engine.targets import Targets
from docxeval.models.tasks import Decision
from docxeval.seeds import Seed, generator

T = TypeVar("T")
Inputs = Callable[[slice], dict[str, Tensor]]  # builds one batch

CHECKED = 16  # masks on which reduced precision is compared with the finer one


class Game:
    """Masks are boolean, True for what is kept. Results are float64 on the CPU; x and baseline are on the device."""

    def __init__(
        self,
        features: Features,
        decisions: Sequence[Decision],
        seed: Seed = (0, ""),
        *,
        log_odds: bool = False,
        pool: Pool | None = None,
        references: Callable[[int], Sequence[dict[str, Tensor]]] = lambda count: (),
    ) -> None:
        self.features, self.network, self.groups = features, features.network, features.groups
        self.decisions, self.targets = list(decisions), Targets(features, decisions, log_odds)
        self.document = features.window.document
        self.n_groups, self.n_targets = len(self.groups), len(decisions)
        self.x, self.baseline = features.x, baseline(features, chosen_baselines(features), seed)
        self.bias = self.network.architecture.bias(features.boxes)
        self.seed, self.pool, self.references = seed, pool or Pool(features), references
        self.draw: int | None = None  # which noisy copy this is
        self.tolerance = 0.0  # the share of their norm by which rounding may move small effects
        self.passes = 0.0  # forward and backward, of one input each
        self.generators = 0  # how many it has handed out, which shows whether a method samples
        self._memo: dict[object, tuple[Any, float]] = {}

    def replace(self, **changes: Any) -> "Game":
        """The same game with another `x`, `baseline`, `bias`, `pool`, `draw` or `tolerance`."""
        other = copy.copy(self)
        vars(other).update(changes, passes=0.0, _memo={})
        return other

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator that depends on the seed, the document and its purpose alone."""
        self.generators += 1
        return generator(*self.seed, *purpose)

    def in_log_odds(self) -> "Game":
        return self._in_unit(log_odds=True)

    def in_probability(self) -> "Game":
        return self._in_unit(log_odds=False)

    def _in_unit(self, log_odds: bool) -> "Game":
        if log_odds == self.targets.log_odds:
            return self
        return self.once("other unit", lambda: self.replace(targets=Targets(self.features, self.decisions, log_odds)))

    def once(self, name: object, compute: Callable[[], T]) -> T:
        """Share a result between methods. Each is charged its passes, so that costs do not depend on the order."""
        before = self.passes
        if name not in self._memo:
            self._memo[name] = compute(), self.passes - before
        result, cost = self._memo[name]
        self.passes = before + cost
        return result

    def known(self, name: object) -> Any:
        """What `once` has computed under a name, or None."""
        return self._memo.get(name, (None, 0))[0]

    @property
    def batch_size(self) -> int:
        return max(1, self.network.batch_tokens // self.features.length)

    def batches(self, count: int) -> Iterator[slice]:
        """Near-equal runs, so that the last is not a small one."""
        parts = -(-count // self.batch_size)
        return (slice(i * count // parts, (i + 1) * count // parts) for i in range(parts))

    def odds(self, parts: dict[str, Tensor], which: Tensor, precision: str, rule: Plain | None = None) -> Tensor:
        """One pass: the (batch, k, W) log-odds of the (batch, k) targets."""
        encoder = self.network.encoder(precision)
        logits = encoder(self.features.enter(parts), self.bias, self.targets.rows(which), rule or Plain())
        return self.targets.odds(logits, which)

    def _intact_odds(self, precision: str) -> Tensor:
        if (key := ("intact", precision)) not in self._memo:
            self._memo[key] = self.odds(self.features.split(self.x[None]), self.targets.every[None], precision)[0], 0
        return self._memo[key][0]

    @property
    def intact(self) -> Tensor:
        """f(x), as (K,)."""
        return self.targets.value(self._intact_odds(self.network.fine), self.targets.every).cpu()

    @property
    def total(self) -> Tensor:
        """f(x) - f(b), as (K,)."""
        return self.once("total", lambda: self.drop_at(self.baseline[None])[0])

    @torch.no_grad()
    def _drops(self, inputs: Inputs, which: Tensor, precision: str) -> Tensor:
        """f(x) - f for each input's row of targets. Nothing in the first loop waits for the device."""
        which = which.to(self.x.device)

        def run(batch: slice, precision: str) -> Tensor:
            intact, odds = self._intact_odds(precision), self.odds(inputs(batch), which[batch], precision)
            return self.targets.drop(intact, odds, which[batch])

        drops = torch.empty(which.shape, dtype=torch.float64, device=self.x.device)
        for batch in self.batches(len(which)):
            drops[batch] = run(batch, precision)
        self.passes += len(which)
        drops = drops.cpu()
        for batch in self.batches(len(which)):
            if precision != "float32" and not drops[batch].isfinite().all():
                report_overflow(self.network.fast)
                drops[batch] = run(batch, "float32")
        return drops

    def _masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        keep = keep.to(self.x.device)
        columns = slice(None) if atoms else self.features.group_of_atom.to(self.x.device)

        def drops(precision: str, every: int = 1) -> Tensor:
            masks, mix = keep[::every], partial(self.features.mix, x=self.x, baseline=self.baseline)
            return self._drops(lambda batch: mix(masks[batch][:, columns]), which[::every], precision)

        network, every = self.network, len(keep) // CHECKED
        if not fast and self.tolerance and network.fast != network.fine and every > 1:
            rough = drops(network.fast)
            if _relative_size(rough[::every] - drops(network.fine, every), rough) < self.tolerance:
                return rough
        return drops(network.fast if fast else network.fine)

    def drop(self, keep: Tensor | np.ndarray, *, fast: bool = False) -> Tensor:
        """f(x) - f(masked), as (M, K), for (M, N) masks of groups. Equal masks run once.

        `fast` allows reduced precision, for masks that remove enough to dwarf its rounding.
        """
        distinct, inverse = _distinct(torch.as_tensor(keep))
        drops = torch.zeros(len(distinct), self.n_targets, dtype=torch.float64)
        empty, mixed = ~distinct.any(1), distinct.any(1) & ~distinct.all(1)
        if empty.any():
            drops[empty] = self.total
        drops[mixed] = self._masked(distinct[mixed], self.targets.every.expand(int(mixed.sum()), -1), fast)
        return drops[inverse]

    def value(self, keep: Tensor | np.ndarray, *, fast: bool = False) -> Tensor:
        """f(masked), as (M, K)."""
        return self.intact - self.drop(keep, fast=fast)

    def drop_atoms(self, keep: Tensor) -> Tensor:
        """As `drop`, for (M, A) masks of atoms."""
        return self._masked(keep, self.targets.every.expand(len(keep), -1), fast=False, atoms=True)

    def drop_each(self, keep: Tensor | np.ndarray, target: Tensor | np.ndarray, *, fast: bool = False) -> Tensor:
        """As `drop`, where each mask is for one target alone: (M,). Only that target's last layer is computed."""
        target = torch.as_tensor(target)
        distinct, inverse = _distinct(torch.as_tensor(keep))
        owner = torch.empty(len(distinct), dtype=torch.long).scatter_(0, inverse, target)
        shared = distinct.all(1) | ~distinct.any(1)
        shared[inverse[owner[inverse] != target]] = True
        for_all = self.drop(distinct[shared], fast=fast)
        for_one = self._masked(distinct[~shared], owner[~shared, None], fast)
        # Where each mask's drops start when both are laid end to end. An (M, K) table would take up to 800 MB.
        start = torch.where(shared, (shared.cumsum(0) - 1) * self.n_targets, for_all.numel() + (~shared).cumsum(0) - 1)
        return torch.cat([for_all.flatten(), for_one.flatten()])[start[inverse] + target * shared[inverse]]

    def drop_at(self, points: Tensor, *, fast: bool = False) -> Tensor:
        """f(x) - f at (M, V) raw inputs, as (M, K)."""
        precision = self.network.fast if fast else self.network.fine
        which = self.targets.every.expand(len(points), -1)
        return self._drops(lambda batch: self.features.split(points[batch]), which, precision)

    def forward(self, points: Tensor) -> Tensor:
        """f at (M, V) raw inputs, differentiable and on the device, for other libraries' methods."""
        self.passes += len(points) * (2 if points.requires_grad else 1)
        which = self.targets.every.expand(len(points), -1)
        return self.targets.value(self.odds(self.features.split(points), which, "float32"), which)

    @torch.no_grad()
    def attention(self) -> list[Tensor]:
        """Each layer's attention, averaged over heads: (sequence, sequence), and for the last, each target's row."""

        def compute() -> list[Tensor]:
            maps: list[Tensor] = []
            states, rows = self.features.enter(self.features.split(self.x[None])), self.targets.tokens.view(1, -1)
            self.network.encoder(self.network.fine)(states, self.bias, rows, Plain(), maps)
            self.passes += 1
            *lower, last = (layer[0].double() for layer in maps)
            return [*lower, (self.targets.shares[..., None] * last.unflatten(0, self.targets.tokens.shape)).sum(1)]

        return self.once("attention", compute)


def _relative_size(errors: Tensor, values: Tensor) -> float:
    """The ratio of their root mean squares, averaged over the columns; NaN if a column of values is all zero."""
    scale = values.abs().amax(0)  # keeps the squares from underflowing
    return float(((errors / scale).square().mean(0) / (values / scale).square().mean(0)).sqrt().mean())


def _distinct(keep: Tensor) -> tuple[Tensor, Tensor]:
    """The different rows of a mask, and which of them each row is."""
    bits = np.ascontiguousarray(np.packbits(keep.numpy(), axis=1))
    _, first, inverse = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return keep[first], torch.from_numpy(inverse)
