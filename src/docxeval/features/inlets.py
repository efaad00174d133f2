"""Where text, position and layout enter any transformers model, found by watching one call of it.

An inlet is one call of an embedding table. Hooks there read a window's embeddings, and put others in their place.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor, nn

from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.loading import reads_images, takes
from docxeval.models.windows import SPECIAL, Window

TABLES = {
    "position": re.compile(r"(^|\.)((box_)?position_embeddings?|embed_positions|positions_embed|wpe)$"),
    "layout": re.compile(r"\.[xyhw]_position_embeddings$"),
}
ARGUMENTS = {"layout": "bbox", "image": "pixel_values"}  # where a modality that has no table is passed
PROBE = Document(
    "a test page",
    list("abcdef"),
    [(100 * i, 50 * i, 100 * i + 80, 50 * i + 20) for i in range(6)],
    image=Image.linear_gradient("L").convert("RGB"),
)

Batch = Mapping[str, Tensor]
Call = tuple[nn.Module, int]  # a table, and how often it has been called before


class Inlet(NamedTuple):
    call: Call
    width: int
    shift: int = 0  # a decoder reads the same tokens one place later
    tokens_first: bool = False  # whether its output is (tokens, batch, width), as in XLNet

    def as_batch(self, output: Tensor) -> Tensor:
        """An output as (batch or 1, tokens, width)."""
        return output.transpose(0, 1) if self.tokens_first else output.view(-1, *output.shape[-2:])


class Seen(NamedTuple):
    """A plain call on one window."""

    window: Window
    batch: dict[str, Tensor]
    values: dict[str, Tensor]  # by modality, special tokens included
    logits: Tensor


def modalities_of(model: Any) -> tuple[str, ...]:
    """By its inputs and the names of its tables, for a model that cannot be run because it has no weights."""
    tables = (name for name, module in model.named_modules() if isinstance(module, nn.Embedding))
    text, placed = takes(model, "input_ids"), any(map(TABLES["position"].search, tables))
    found = {"text": text, "position": text and placed, "layout": takes(model, "bbox"), "image": reads_images(model)}
    return tuple(name for name, has in found.items() if has)


class Inlets:
    """One model's inlets by modality. Several of one modality lie side by side, unless the model adds them up."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.of = checkpoint, dict[str, list[Inlet]]()
        (window,) = checkpoint.windows(PROBE)
        self.probe, self.free = checkpoint.collate([window]), torch.from_numpy(window.word != SPECIAL)
        if checkpoint.tokenizer is not None:
            self._find()
            if "position" in self.of and not self._keeps_inputs_apart():
                del self.of["position"]  # a table of rotations, which all inputs of a batch must share
            self._refuse_other_routes()

    @property
    def modalities(self) -> tuple[str, ...]:
        passed = (name for name, argument in ARGUMENTS.items() if argument in self.probe)
        return tuple(dict.fromkeys([*self.of, *passed]))

    def _added(self, modality: str) -> bool:
        """LayoutLM adds six box tables of the text's width, where its successors join narrow ones."""
        return modality == "layout" and self.of[modality][0].width == self.of["text"][0].width

    def _find(self) -> None:
        model, ids = self.checkpoint.model, self.probe["input_ids"][0]
        words, kinds = model.get_input_embeddings().weight, {}
        for name, module in model.named_modules():
            if getattr(module, "weight", None) is words and not isinstance(module, nn.Linear):
                kinds[module] = "text"
            elif isinstance(module, nn.Embedding) and not (model.config.is_encoder_decoder and "decoder." in name):
                kinds.update((module, kind) for kind, pattern in TABLES.items() if pattern.search(name))
        found: dict[str, list[Inlet]] = {"text": [], "position": [], "layout": []}

        def note(call: Call, arguments: tuple, output: Tensor) -> None:
            inlet = Inlet(call, output.shape[-1], tokens_first=output.shape[:-1] == (len(ids), 1))
            if output.dim() > 1 and inlet.as_batch(output).shape[1] >= len(ids):
                given = arguments[0].flatten()[: len(ids)].cpu() if kinds[call[0]] == "text" else ids
                found[kinds[call[0]]].append(inlet._replace(shift=int(not torch.equal(given, ids))))

        with torch.no_grad(), _hooked(kinds, note):
            self.checkpoint.call(self.probe)
        self.of = {kind: inlets for kind, inlets in found.items() if inlets}

    def _keeps_inputs_apart(self) -> bool:
        """Whether two inputs with other positions give in one batch what each gives alone."""
        values, _ = self.read(self.probe)
        pair = {name: torch.stack([own, own * (name != "position")]) for name, own in values.items()}
        try:
            alone = [self._logits(self.probe, {name: own[[i]] for name, own in pair.items()}) for i in (0, 1)]
            return torch.allclose(self._logits(self.probe, pair), torch.cat(alone), 1e-2, 1e-3)
        except (RuntimeError, ValueError, IndexError):
            return False

    def _refuse_other_routes(self) -> None:
        """With the embeddings held, other token ids must change nothing. Otherwise a removed word is still read."""
        values = {name: own[None] for name, own in self.read(self.probe)[0].items()}
        ids = self.probe["input_ids"].clone()
        ids[0, self.free] = ids[0, self.free].roll(1)
        same, other = self._logits(self.probe, values), self._logits({**self.probe, "input_ids": ids}, values)
        if not same.isfinite().all():
            raise InputError(f"{self.checkpoint.name} gives logits that are not finite. Check it for NaN weights.")
        if "text" not in self.of or not torch.allclose(same, other, 1e-4, 1e-5):
            raise InputError(
                f"{self.checkpoint.name} reads its tokens by another route than its embeddings, so no word can be "
                "removed there. Wrap it in a function from documents to probabilities, and explain that."
            )

    @torch.no_grad()
    def _logits(self, batch: Batch, values: Batch) -> Tensor:
        with self.replaced(batch, values) as arguments:
            return self.checkpoint.logits_of(self.checkpoint.call(arguments))

    def _joined(self, modality: str, parts: list[Tensor]) -> Tensor:
        if modality == "text":
            return parts[0]
        return torch.stack(parts).sum(0) if self._added(modality) else torch.cat(parts, -1)

    def _parted(self, modality: str, values: Tensor) -> list[Tensor]:
        inlets = self.of[modality]
        if modality == "text":
            return [values] * len(inlets)
        if self._added(modality):
            return [values, *[torch.zeros_like(values[:1])] * (len(inlets) - 1)]
        return list(values.split([inlet.width for inlet in inlets], -1))

    @torch.no_grad()
    def read(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """One input's values by modality, as (tokens, width) or an image, and the logits of a plain call."""
        outputs: dict[Call, Tensor] = {}

        def keep(call: Call, arguments: tuple, output: Tensor) -> None:
            outputs[call] = output.clone()  # some models add to it in place

        with _hooked({inlet.call[0]: None for inlets in self.of.values() for inlet in inlets}, keep):
            logits = self.checkpoint.logits_of(self.checkpoint.call(batch))
        length, values = len(batch["input_ids"][0]) if self.of else 0, {}
        for name in self.modalities:
            parts = [inlet.as_batch(outputs[inlet.call])[0, :length] for inlet in self.of.get(name, ())]
            values[name] = self._joined(name, parts) if parts else batch[ARGUMENTS[name]][0].to(logits.device)
        return values, logits[0, : max(length, 1)]

    def see(self, window: Window) -> Seen:
        device = self.checkpoint.model.device
        batch = {name: value.to(device) for name, value in self.checkpoint.collate([window]).items()}
        return Seen(window, batch, *self.read(batch))

    def row(self, modality: str, index: int) -> Tensor:
        """The embedding of a token id, a position, or a box whose coordinates all equal `index`."""
        device, tables = self.checkpoint.model.device, [inlet.call[0] for inlet in self.of.get(modality, ())]
        if modality == "text":  # some tables scale what they look up
            return tables[0](torch.tensor([[index]], device=device))[0, 0]
        if not tables:
            return torch.full((1,), index / 1000, device=device)
        weights = [torch.as_tensor(table.weight) for table in tables]
        return self._joined(modality, [rows[index if index < len(rows) else 0] for rows in weights])

    @contextmanager
    def replaced(self, batch: Batch, values: Batch) -> Iterator[dict[str, Tensor]]:
        """The arguments of a call on many variants of one input. Within this, the model reads their `values`."""
        count = len(next(iter(values.values())))
        arguments = {name: value.expand(count, *value.shape[1:]) for name, value in batch.items()}
        arguments |= {ARGUMENTS[name]: own for name, own in values.items() if name not in self.of}
        given = {
            inlet.call: (inlet, part)
            for name, inlets in self.of.items()
            for inlet, part in zip(inlets, self._parted(name, values[name]), strict=True)
        }

        def swap(call: Call, _: tuple, output: Tensor) -> Tensor | None:
            if call not in given:
                return None
            inlet, part = given[call]
            swapped = inlet.as_batch(output).expand(count, -1, -1).clone()  # it may be padded beyond the window
            part = part[:, : swapped.shape[1] - inlet.shift]
            swapped[:, inlet.shift : inlet.shift + part.shape[1]] = part
            return swapped.transpose(0, 1) if inlet.tokens_first else swapped

        with _hooked({table: None for table, _ in given}, swap):
            yield arguments


@contextmanager
def _hooked(tables: Mapping[nn.Module, object], hook: Callable[[Call, tuple, Tensor], Tensor | None]) -> Iterator[None]:
    calls = Counter[nn.Module]()

    def counted(table: nn.Module, arguments: tuple, output: Tensor) -> Tensor | None:
        calls[table] += 1
        return hook((table, calls[table] - 1), arguments, output)

    with ExitStack() as stack:
        for table in tables:
            stack.enter_context(table.register_forward_hook(counted))
        yield
