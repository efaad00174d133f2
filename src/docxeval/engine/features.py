"""A window's non-fixed values as one flat vector, and how they form atoms and groups.

An atom is a token in one modality or an 8 x 8 pixel cell. Its values lie next to each other in the vector.
"""

import math

import numpy as np
import torch
from torch import Tensor

from docxeval.engine.network import Network
from docxeval.models.windows import SPECIAL, Window
from docxeval.page import Groups

CELL, PATCH = 8, 16


def to_cells(image: Tensor) -> Tensor:
    """(batch, 3, side, side) -> (batch, cells, 192), row by row."""
    return image.unflatten(3, (-1, CELL)).unflatten(2, (-1, CELL)).permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)


def from_cells(cells: Tensor) -> Tensor:
    """(batch, cells, 192) -> (batch, 3, side, side)."""
    side = math.isqrt(cells.shape[1])
    return cells.reshape(-1, side, side, 3, CELL, CELL).permute(0, 3, 1, 4, 2, 5).reshape(-1, 3, *[side * CELL] * 2)


class Features:
    """V values in A atoms in N groups, and the fixed things around them."""

    def __init__(self, network: Network, window: Window) -> None:
        self.network, self.window = network, window
        architecture, device = network.architecture, network.device
        ids, self.types, boxes = (torch.from_numpy(a).to(device) for a in (window.ids, window.types, window.boxes))
        self.free = torch.from_numpy(np.flatnonzero(window.word != SPECIAL)).to(device)
        self.embedded = {  # (T, width), special tokens included
            "text": architecture.text(ids),
            "position": architecture.position(torch.arange(len(ids), device=device) + architecture.first_position),
        }
        if "layout" in architecture.modalities:
            self.embedded["layout"] = architecture.layout(boxes)
        self.boxes = boxes

        parts = {name: values[self.free] for name, values in self.embedded.items()}
        words, word_of_atom, tokens = np.unique(window.word[window.word != SPECIAL], False, True, True)
        size = tokens * architecture.config.hidden_size
        groups = [Groups.of_words(name, words, size, window.document.boxes) for name in parts]
        members = [word_of_atom + i * len(words) for i in range(len(parts))]
        self.length = len(ids)  # of the sequence that the layers see
        if "image" in architecture.modalities:
            pixels = network.checkpoint.pixels(window.document)
            side, line = pixels.shape[-1] // PATCH, np.arange(0, pixels.shape[-1], CELL) // PATCH
            members.append(len(parts) * len(words) + (line[:, None] * side + line).ravel())
            groups.append(Groups.of_grid(side, side, 3 * PATCH**2))
            parts["image"] = to_cells(pixels[None].to(device))[0]
            self.length += 1 + side**2
        self.shapes = {name: tuple(part.shape) for name, part in parts.items()}  # (atoms, width)
        self.x = self.join(parts)
        self.groups, self.group_of_atom = Groups.joined(groups), torch.from_numpy(np.concatenate(members))
        self.atom_width = torch.cat([torch.full((count,), width) for count, width in self.shapes.values()])

    def join(self, parts: dict[str, Tensor]) -> Tensor:
        """Modalities that broadcast to (atoms, width) -> (V,)."""
        return torch.cat([parts[name].expand(shape).flatten() for name, shape in self.shapes.items()])

    def split(self, values: Tensor) -> dict[str, Tensor]:
        """(..., V) -> (..., atoms, width) for each modality."""
        parts = values.split([atoms * width for atoms, width in self.shapes.values()], -1)
        return {name: part.unflatten(-1, self.shapes[name]) for name, part in zip(self.shapes, parts, strict=True)}

    def by_modality(self, atoms: Tensor) -> dict[str, Tensor]:
        """(..., A) -> views of each modality's atoms."""
        return dict(zip(self.shapes, atoms.split([count for count, _ in self.shapes.values()], -1), strict=True))

    def mix(self, keep: Tensor, x: Tensor, baseline: Tensor) -> dict[str, Tensor]:
        """The inputs with the (batch, A) atoms kept and the rest at the baseline."""
        kept, removed = self.split(x), self.split(baseline)
        return {m: torch.where(mask[..., None], kept[m], removed[m]) for m, mask in self.by_modality(keep).items()}

    def atom_sums(self, values: Tensor) -> Tensor:
        """(..., V) -> (..., A), in float64 on the CPU."""
        return torch.cat([part.sum(-1) for part in self.split(values).values()], -1).cpu().double()

    def group_sums(self, atoms: Tensor) -> Tensor:
        """(..., A) -> (..., N)."""
        return atoms.new_zeros(*atoms.shape[:-1], len(self.groups)).index_add_(-1, self.group_of_atom, atoms)

    def enter(self, parts: dict[str, Tensor]) -> list[Tensor]:
        """Put the special tokens back around a batch of non-fixed values, and embed it."""
        inputs = {
            name: fixed.expand(len(parts[name]), -1, -1).index_copy(1, self.free, parts[name])
            for name, fixed in self.embedded.items()
        }
        if "image" in parts:
            inputs["image"] = from_cells(parts["image"])
        return self.network.architecture.enter(inputs, self.types)
