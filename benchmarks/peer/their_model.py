"""A plain transformers model and a page, as the peer takes them."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import pad
from torchxai.data_types import SingleTargetAcrossBatch
from transformers import AutoModelForTokenClassification


class Page(torch.nn.Module):
    """From a tensor per modality to the (batch, K) probabilities.

    Special tokens and padding are added inside, so the peer spends nothing on masking or perturbing them.
    """

    def __init__(self, folder: Path, padded_to: int | None, device: str) -> None:
        super().__init__()
        given = torch.load(folder / "page.pt", map_location=device)
        self.second = given["second stream"]  # LiLT's box and position embeddings, side by side
        attention = "sdpa" if self.second is None else "eager"
        model = AutoModelForTokenClassification.from_pretrained(folder, attn_implementation=attention)
        self.model = model.to(device).eval().requires_grad_(False)
        for name, table in model.named_parameters():
            if name.endswith("position_embeddings.weight"):
                table.zero_()  # position and layout arrive in `inputs_embeds`
        self.inputs, self.baselines, self.references = given["inputs"], given["baselines"], given["references"]
        self.groups, self.free = tuple(part.contiguous() for part in given["groups"]), given["free"]
        self.tokens, self.columns = given["tokens"], given["columns"]
        self.targets = [SingleTargetAcrossBatch(index=k) for k in range(len(self.tokens))]
        self.n_groups = int(self.groups[-1].max()) + 1
        length = len(given["embedded"])
        self.length = padded_to or length
        self.embedded, self.boxes = (
            pad(given[name], (0, 0, 0, self.length - length)) for name in ("embedded", "boxes")
        )
        self.mask = (torch.arange(self.length, device=device) < length).long() if padded_to else None
        self.batch: int | None = None  # once tuned

    def forward(self, *inputs: Tensor) -> Tensor:
        if self.batch is None or torch.is_grad_enabled():
            return self._probabilities(inputs)
        # Some metrics cannot go below a batch of their own, as aopc's five orders, which may be too large for a CPU.
        batches = zip(*(part.split(self.batch) for part in inputs), strict=True)
        return torch.cat([self._probabilities(batch) for batch in batches])

    def _probabilities(self, inputs: tuple[Tensor, ...]) -> Tensor:
        count, sequences = len(inputs[0]), [part for part in inputs if part.dim() == 3]
        if self.second is not None:
            self._feed_layout(self.second.expand(count, -1, -1).index_copy(1, self.free, sequences.pop()))
        embedded = self.embedded.expand(count, -1, -1).index_copy(1, self.free, sum(sequences))
        call = {"inputs_embeds": embedded.to(self.model.dtype)}
        if self.mask is not None:
            call["attention_mask"] = self.mask.expand(count, -1)
        if inputs[-1].dim() == 4:
            call |= {"pixel_values": inputs[-1].to(self.model.dtype), "bbox": self.boxes.expand(count, -1, -1)}
        return self.model(**call).logits.softmax(-1)[:, self.tokens, self.columns]

    def _feed_layout(self, values: Tensor) -> None:
        stream = self.model.base_model.layout_embeddings
        boxes, order = values.to(self.model.dtype).tensor_split([stream.box_linear_embeddings.in_features], -1)
        stream.forward = lambda *_, **__: stream.LayerNorm(stream.box_linear_embeddings(boxes) + order)

    def group_sums(self, parts: tuple[Tensor, ...], of_groups: bool = False) -> Tensor:
        """Pool raw scores. Some methods write a group's total on each of its values: `of_groups`."""
        index, values = (torch.cat([part.detach().flatten() for part in each]) for each in (self.groups, parts))
        sums = torch.bincount(index, values.double())
        return sums / torch.bincount(index) if of_groups else sums
