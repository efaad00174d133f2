"""A page and a model as one function: from masks to all K targets. It does not know how the model is run."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from docxeval.common.errors import UnsupportedError
from docxeval.common.seeds import Seed, generator
from docxeval.engine.attribution import Pool
from docxeval.engine.capabilities import REASONS, Lacking
from docxeval.features.base import Features
from docxeval.settings.catalog import Need
from docxeval.targets.readout import Readout
from docxeval.targets.spec import TargetSpec

T = TypeVar("T")


class Game(ABC):
    """N groups that can be removed, K targets, and the targets' values under masks.

    Masks are boolean, True for what is kept. Results are float64 on the CPU.
    """

    device = torch.device("cpu")  # where a method's own heavy arithmetic should run
    rounding = 0.0  # of a curve's range: what `fast=True` may add to a drop
    batch_size: int
    scale = "log-odds"  # what `in_log_odds` measures in
    checked: int | None = (
        None  # where passes are dear: how many words or regions the check removes, in its fewest draws
    )
    # With the capability `gradients`; NetworkGame describes them.
    x: Any = Lacking("gradients")
    baseline: Any = Lacking("gradients")
    forward: Any = Lacking("gradients")
    drop_at: Any = Lacking("gradients")
    moved: Any = Lacking("gradients")
    in_detail: Any = Lacking("gradients")
    group_of_value: Any = Lacking("gradients")
    # With the capability `attention`.
    attention: Any = Lacking("attention")
    attending: Any = Lacking("attention")

    def __init__(self, features: Features, targets: Sequence[TargetSpec], readout: Readout, pool: Pool, seed: Seed):
        self.features, self.readout, self.pool, self.seed = features, readout, pool, seed
        self.document, self.words, self.groups = features.document, features.words, features.groups
        self.targets, self.notes = list(targets), features.notes
        self.n_groups, self.n_targets = len(self.groups), len(targets)
        self.draw: int | None = None  # which noisy copy this is
        self.passes = 0.0  # forward and backward, of one input each
        self.generators = 0  # how many it has handed out, which shows whether a method samples
        self._memo: dict[object, tuple[Any, float]] = {}

    # What each kind of game supplies.

    @abstractmethod
    def _intact_odds(self) -> Tensor:
        """(K, W) the log-odds that make up each target."""

    @abstractmethod
    def _drop_masked(self, keep: Tensor, which: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        """The (M, k) drops of each mask's row of (M, k) targets. Masks are of groups, or else of atoms."""

    @property
    @abstractmethod
    def baselines(self) -> dict[str, str]:
        """For each kind of group, what stands in for a removed one."""

    @property
    def fallback(self) -> str | None:
        """Why the model runs without its accelerator, if it was meant to have one."""
        return None

    def offers(self, need: Need) -> bool:
        return False

    def patiently(self, work: Callable[[], T]) -> T:
        """Do some work, and again if the game could remedy what stopped it."""
        return work()

    def inner_products(self) -> Tensor:
        """(3, N) each group's x . x, x . b and b . b. With masks alone, a group is 1 when present and 0 when not."""
        return torch.tensor([[1.0], [0], [0]], dtype=torch.float64).expand(-1, self.n_groups)

    def differs(self) -> Tensor:
        """(N,) which groups differ from their baseline at all."""
        return torch.ones(self.n_groups, dtype=torch.bool)

    def by_stream(self) -> "Game":
        """The game in which all that enters a model's layout stream is layout. Without such a stream, this one."""
        return self

    def findings(self) -> dict[str, Any]:
        """What every explanation of this kind of model should show beside its maps."""
        return {}

    # What all games share.

    @property
    def rounds_fast_passes(self) -> bool:
        """Whether `fast=True` gives up any precision."""
        return self.rounding > 0

    def require(self, *needs: Need) -> None:
        for need in needs:
            if not self.offers(need):
                raise UnsupportedError(REASONS[need])

    def replace(self, **changes: Any) -> Self:
        """The same game with some other attributes, such as `seed`, and with nothing remembered."""
        other = copy.copy(self)
        vars(other).update(changes, passes=0.0, _memo={})
        return other

    def random(self, *purpose: object) -> np.random.Generator:
        """A generator that depends on the seed, the document and its purpose alone."""
        self.generators += 1
        return generator(*self.seed, *purpose)

    @property
    def log_odds(self) -> bool:
        """Whether values are in log-odds, and not in probability."""
        return self.readout.log_odds

    def in_log_odds(self) -> Self:
        return self._in_unit(log_odds=True)

    def in_probability(self) -> Self:
        return self._in_unit(log_odds=False)

    def _in_unit(self, log_odds: bool) -> Self:
        if log_odds == self.log_odds:
            return self
        return self.once("other unit", lambda: self.replace(readout=self.readout.in_unit(log_odds)))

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

    def batches(self, count: int) -> Iterator[slice]:
        """Near-equal runs, so that the last is not a small one."""
        parts = -(-count // self.batch_size)
        return (slice(i * count // parts, (i + 1) * count // parts) for i in range(parts))

    @property
    def intact(self) -> Tensor:
        """f(x), as (K,)."""
        return self.readout.value(self._intact_odds(), self.readout.every).cpu()

    @property
    def total(self) -> Tensor:
        """f(x) - f(b), as (K,)."""
        return self.once("total", self._total)

    def _total(self) -> Tensor:
        return self._drop_all(torch.zeros(1, self.n_groups, dtype=torch.bool), False)[0]

    def _drop_all(self, keep: Tensor, fast: bool, atoms: bool = False) -> Tensor:
        return self._drop_masked(keep, self.readout.every.expand(len(keep), -1), fast, atoms)

    def drop(self, keep: Tensor | np.ndarray, *, fast: bool = False) -> Tensor:
        """f(x) - f(masked), as (M, K), for (M, N) masks of groups. Equal masks run once.

        `fast` allows reduced precision, for masks that remove enough to dwarf its rounding.
        """
        distinct, inverse = _distinct(torch.as_tensor(keep))
        drops = torch.zeros(len(distinct), self.n_targets, dtype=torch.float64)
        empty, mixed = ~distinct.any(1), distinct.any(1) & ~distinct.all(1)
        if empty.any():
            drops[empty] = self.total
        drops[mixed] = self._drop_all(distinct[mixed], fast)
        return drops[inverse]

    def value(self, keep: Tensor | np.ndarray, *, fast: bool = False) -> Tensor:
        """f(masked), as (M, K)."""
        return self.intact - self.drop(keep, fast=fast)

    def drop_each(self, keep: Tensor | np.ndarray, target: Tensor | np.ndarray, *, fast: bool = False) -> Tensor:
        """As `drop`, where each mask is for one target: (M,). A pass for one target skips most of the last layer."""
        target = torch.as_tensor(target)
        masks, mask_of = _distinct(torch.as_tensor(keep))
        # One target of each mask; a mask is `shared` if it has another too, or if its drops are known for all.
        owner = torch.empty(len(masks), dtype=torch.long).scatter_(0, mask_of, target)
        shared = masks.all(1) | ~masks.any(1)
        shared[mask_of[owner[mask_of] != target]] = True

        drops = torch.zeros(len(masks), dtype=torch.float64)
        drops[~shared] = self._drop_masked(masks[~shared], owner[~shared, None], fast)[:, 0]
        drops, asks_shared, row_of = drops[mask_of], shared[mask_of], shared.cumsum(0)[mask_of] - 1
        drops[asks_shared] = self.drop(masks[shared], fast=fast)[row_of[asks_shared], target[asks_shared]]
        return drops

    def sliding_windows(self, tokens: int, pixels: int) -> list[Tensor]:
        """For each kind of group, (windows, atoms of that kind). An atom is a token, a word, or a cell of pixels."""
        return self.features.sliding_windows(tokens, pixels)

    def drop_atoms(self, keep: Tensor) -> Tensor:
        """As `drop`, for (M, A) masks of atoms."""
        return self._drop_all(keep, fast=False, atoms=True)


def _distinct(keep: Tensor) -> tuple[Tensor, Tensor]:
    """The different rows of a mask, and which of them each row is."""
    bits = np.ascontiguousarray(np.packbits(keep.numpy(), axis=1))
    _, first, inverse = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return keep[first], torch.from_numpy(inverse)
