"""An image as square patches, which are groups, and as the cells within them, which are atoms."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from docxeval.features.base import slide
from docxeval.recorded.page import Groups

PATCH = 16  # pixels a side, for a model with no patches of its own or with very small ones
SMALLEST = 8


@dataclass(frozen=True)
class Patches:
    """Patches and cells are numbered row by row. Those at the right and bottom edge may hang over the image."""

    height: int
    width: int
    side: int = PATCH

    @classmethod
    def of(cls, image: Tensor, own_side: object) -> "Patches":
        _, height, width = image.shape
        return cls(height, width, own_side if isinstance(own_side, int) and own_side >= SMALLEST else PATCH)

    @property
    def cell(self) -> int:
        """Half a patch, so that Occlusion can advance by half a window."""
        return self.side if self.side % 2 else self.side // 2

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of patches."""
        return -(-self.height // self.side), -(-self.width // self.side)

    @property
    def _cells(self) -> tuple[int, int]:
        rows, columns = self.shape
        return rows * self.side // self.cell, columns * self.side // self.cell

    def to_cells(self, image: Tensor) -> Tensor:
        """(batch, 3, height, width) -> (batch, cells, values)."""
        padded = torch.nn.functional.pad(image, (0, -self.width % self.side, 0, -self.height % self.side))
        cut = padded.unflatten(3, (-1, self.cell)).unflatten(2, (-1, self.cell))
        return cut.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)

    def from_cells(self, cells: Tensor) -> Tensor:
        """(batch, cells, values) -> (batch, 3, height, width)."""
        cut = cells.reshape(len(cells), *self._cells, -1, self.cell, self.cell).permute(0, 3, 1, 4, 2, 5)
        return cut.flatten(4).flatten(2, 3)[..., : self.height, : self.width]

    def patch_of_cell(self) -> np.ndarray:
        row, column = (np.arange(count) * self.cell // self.side for count in self._cells)
        return (row[:, None] * self.shape[1] + column).ravel()

    def groups(self, view: tuple[float, ...]) -> Groups:
        """With their boxes on the page, of which the image spans the box `view`."""
        grid, (rows, columns) = Groups.of_grid(*self.shape, 3 * self.side**2), self.shape
        overhang = np.array([columns * self.side / self.width, rows * self.side / self.height])
        scale = overhang * np.subtract(view[2:], view[:2]) / 1000
        return replace(grid, box=(np.tile(view[:2], 2) + grid.box * np.tile(scale, 2)).clip(0, 1000))

    def sliding_windows(self, pixels: int) -> Tensor:
        down, across = (slide(count, max(pixels // self.cell, 1)) for count in self._cells)
        return torch.kron(down, across)
