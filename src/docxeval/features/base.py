"""What the features of every kind of model have in common."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from docxeval.documents.document import Document
from docxeval.recorded.page import Groups


class Features(ABC):
    """A atoms in N groups. An atom is the smallest thing that can be removed, such as a token or a cell of pixels."""

    document: Document
    words: list[str]  # the page's, then the question's
    groups: Groups
    group_of_atom: Tensor  # (A,)
    atom_width: Tensor  # (A,) its number of values
    notes: tuple[str, ...] = ()  # sentences on what the model does not see

    @abstractmethod
    def sliding_windows(self, tokens: int, pixels: int) -> list[Tensor]:
        """For each kind of group, (windows, atoms of that kind): which atoms each of Occlusion's windows covers."""

    def group_sums(self, atoms: Tensor) -> Tensor:
        """(..., A) -> (..., N)."""
        return atoms.new_zeros(*atoms.shape[:-1], len(self.groups)).index_add_(-1, self.group_of_atom, atoms)


def slide(length: int, size: int) -> Tensor:
    """(windows, length): windows that advance by half their size, the last one clipped."""
    stride = max(size // 2, 1)
    starts = torch.arange(0, max(length - size, 0) + stride, stride)[:, None]
    return (torch.arange(length) >= starts) & (torch.arange(length) < starts + size)
