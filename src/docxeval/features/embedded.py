"""A window's embeddings and pixels as one flat vector, and how those values form atoms and groups.

An atom is a token in one modality or a cell of pixels. Its values lie next to each other in the vector.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from docxeval.features.base import Features, slide
from docxeval.features.inlets import Inlets, Seen
from docxeval.features.patches import Patches
from docxeval.models.families import LAYOUT_STREAM
from docxeval.models.windows import SPECIAL, Window
from docxeval.recorded.page import Groups


class EmbeddedFeatures(Features):
    """V values in A atoms in N groups, and the special tokens around them, which are never removed."""

    def __init__(self, inlets: Inlets, window: Window, seen: Seen | None = None) -> None:
        self.inlets, self.checkpoint, self.window = inlets, inlets.checkpoint, window
        self.document, self.words, self.device = window.document, window.words, self.checkpoint.model.device
        _, self.batch, values, self.logits = seen or inlets.see(window)
        self.embedded = dict(values)  # (T, width), special tokens included
        image = self.embedded.pop("image", None)
        self.types, self.boxes = (torch.from_numpy(array).to(self.device) for array in (window.types, window.boxes))
        self.free = torch.from_numpy(np.flatnonzero(window.word != SPECIAL)).to(self.device)
        self.length = len(window.ids)  # about that of the sequence that the layers see

        parts = {name: values[self.free] for name, values in self.embedded.items()}
        words, word_of_atom, tokens = np.unique(window.word[window.word != SPECIAL], False, True, True)
        groups = [Groups.of_words(name, words, tokens * parts["text"].shape[1], self.document.boxes) for name in parts]
        members = [word_of_atom + i * len(words) for i in range(len(parts))]
        if image is not None and self.checkpoint.pixels is not None:
            self.calibration = self.checkpoint.pixels.calibration(lambda: self.document.picture().size)
            self.patches = Patches.of(image, getattr(self.checkpoint.model.config, "patch_size", None))
            members.append(len(parts) * len(words) + self.patches.patch_of_cell())
            groups.append(self.patches.groups(self.calibration.view))
            parts["image"] = self.patches.to_cells(image[None])[0]
            self.length += 1 + len(groups[-1])
            self.notes = _cropping(self.calibration.view)
        self.groups, self.group_of_atom = Groups.joined(groups), torch.from_numpy(np.concatenate(members))
        self._lay_out(parts)

    def _lay_out(self, parts: Mapping[str, Tensor]) -> None:
        self.shapes = {name: tuple(part.shape) for name, part in parts.items()}  # (atoms, width)
        self.x = self.join(parts)
        self.atom_width = torch.cat([torch.full((count,), width) for count, width in self.shapes.values()])

    def join(self, parts: Mapping[str, Tensor]) -> Tensor:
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

    def complete(self, parts: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """A batch of values as a model reads them: with the special tokens back, and the cells as an image."""
        inputs = {
            name: fixed.expand(len(parts[name]), -1, -1).index_copy(1, self.free, parts[name])
            for name, fixed in self.embedded.items()
        }
        return inputs | ({"image": self.patches.from_cells(parts["image"])} if "image" in parts else {})

    def shaped(self, values: Tensor) -> tuple[Tensor, ...]:
        """(V,) -> a tensor per modality, (1, tokens, width) or (1, 3, height, width), as other libraries take them."""
        parts = self.split(values[None]).items()
        return tuple((self.patches.from_cells(part) if name == "image" else part).clone() for name, part in parts)

    def flat(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """A batch of `shaped` tensors -> (batch, V)."""
        parts = zip(self.shapes, inputs, strict=True)
        return torch.cat([(self.patches.to_cells(x) if name == "image" else x).flatten(1) for name, x in parts], 1)

    def sliding_windows(self, tokens: int, pixels: int) -> list[Tensor]:
        return [
            self.patches.sliding_windows(pixels) if name == "image" else slide(atoms, tokens)
            for name, (atoms, _) in self.shapes.items()
            if atoms
        ]

    def atoms_of_tokens(self, scores: Tensor) -> Tensor:
        """(K, sequence) scores of what attention sees -> (K, A). The text comes first there, and the patches last."""
        atoms = scores.new_zeros(len(scores), len(self.group_of_atom))
        for name, part in self.by_modality(atoms).items():
            if name == "text" or (name == "layout" and self.checkpoint.model.config.model_type in LAYOUT_STREAM):
                part[:] = scores[:, self.free.cpu()]
            elif name == "image":
                patch = torch.from_numpy(self.patches.patch_of_cell())
                part[:] = scores[:, patch - patch.max() - 1] / patch.bincount()[patch]
        return atoms


def _cropping(view: tuple[float, ...]) -> tuple[str, ...]:
    left, top, right, bottom = np.clip(view, 0, 1000) / 1000
    share = (right - left) * (bottom - top)
    note = f"The model's image processor cuts off the edges, so it sees only {share:.0%} of the page."
    return (note,) if share < 1 else ()
