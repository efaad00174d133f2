"""Any transformers model, run by its own code, with the features' values put in through hooks."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from transformers.activations import ACT2CLS

from docxeval.backends.base import Backend
from docxeval.backends.fused.failure import own_faults
from docxeval.backends.fused.products import Linear, uses_onednn
from docxeval.backends.rules import Rule
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.features.inlets import PROBE, Inlets

ACTIVATION_MODULES = (nn.GELU, *(kind[0] if isinstance(kind, tuple) else kind for kind in ACT2CLS.values()))
ACTIVATION_FUNCTIONS = (torch.tanh, torch.relu, functional.tanh, functional.relu, functional.gelu, functional.silu)
FEWEST_WEIGHTS = 1 << 14


class PlainBackend(Backend):
    name, fine = "transformers", "float32"

    def __init__(self, inlets: Inlets, packed: bool = False) -> None:
        """With `packed`, its float32 linear layers multiply as the fused encoder's do, where that is faster."""
        self.inlets, self.checkpoint, self.model = inlets, inlets.checkpoint, inlets.checkpoint.model
        self.packed = packed

    @cached_property
    def _products(self) -> dict[nn.Module, Linear]:
        """A subclass may compute something else, and a narrow layer gains less than the detour costs."""
        layers = (each for each in self.model.modules() if type(each) is nn.Linear and "forward" not in vars(each))
        wide = (each for each in layers if uses_onednn(each.weight) and each.weight.numel() >= FEWEST_WEIGHTS)
        with own_faults():
            return {each: Linear(each.weight, each.bias, "float32") for each in wide}

    @contextmanager
    def _packing(self) -> Iterator[None]:
        with ExitStack() as stack:
            for layer, product in self._products.items() if self.packed else ():
                stack.enter_context(_setting(layer, "forward", own_faults()(product)))
            yield

    def intact(self, features: EmbeddedFeatures) -> Tensor:
        return features.logits

    def _call(
        self, features: EmbeddedFeatures, parts: Mapping[str, Tensor], boxes: Tensor | None = None, **options: bool
    ) -> Any:
        with self.inlets.replaced(features.batch, features.complete(parts)) as arguments:
            if boxes is not None and self.checkpoint.box_tables:
                arguments["bbox"] = boxes
            return self.checkpoint.call(arguments, **options)

    def logits(
        self,
        features: EmbeddedFeatures,
        parts: Mapping[str, Tensor],
        rows: Tensor,
        precision: str,
        rule: Rule | None = None,
        boxes: Tensor | None = None,
        tokens: Tensor | None = None,
    ) -> Tensor:
        reduced = precision in ("float16", "bfloat16")
        with (
            torch.autocast(features.device.type, getattr(torch, precision)) if reduced else self._packing(),
            _following(self.model, rule) if rule else nullcontext(),
        ):
            logits = self.checkpoint.logits_of(self._call(features, parts, boxes))
        return logits[torch.arange(len(rows), device=rows.device)[:, None], rows]

    def _maps(self, features: EmbeddedFeatures, parts: Mapping[str, Tensor]) -> list[Tensor]:
        """Only the eager implementation returns them."""
        usual = self.model.config._attn_implementation
        self.model.set_attn_implementation("eager")
        try:
            return list(getattr(self._call(features, parts, output_attentions=True), "attentions", None) or ())
        finally:
            self.model.set_attn_implementation(usual)

    def attention(
        self, features: EmbeddedFeatures, parts: Mapping[str, Tensor], rows: Tensor, precision: str
    ) -> list[Tensor]:
        *lower, last = (layer[0].mean(0) for layer in self._maps(features, parts))
        return [*lower, last[rows]]

    def pooling(self, features: EmbeddedFeatures) -> Tensor:
        """Heads read the first token, the last, or the mean of all. The gradient by the last layer's output tells."""
        with torch.enable_grad():
            output = self._call(features, features.split(features.x[None].requires_grad_()), output_hidden_states=True)
            (slopes,) = torch.autograd.grad(output.logits.max(), output.hidden_states[-1])
        read = (slopes[0] != 0).any(-1).double()
        return read / read.sum()

    @cached_property
    def has_attention(self) -> bool:  # type: ignore[override]
        """Whether every layer has one map over all tokens and patches, unlike a convolution or a windowed attention."""
        features = EmbeddedFeatures(self.inlets, self.checkpoint.windows(PROBE)[0])
        try:
            with torch.no_grad():
                shapes = {
                    (len(each), *each.shape[2:]) for each in self._maps(features, features.split(features.x[None]))
                }
            length = len(self.pooling(features)) if self.checkpoint.task.name == "cls" else features.length
        except (RuntimeError, TypeError, ValueError, AttributeError):  # each family has its own way of having none
            return False
        if "image" in features.shapes:
            own_patches = features.patches.side == getattr(self.model.config, "patch_size", None)
            return own_patches and shapes == {(1, length, length)} and length >= features.length - 1
        return shapes == {(1, features.length, features.length)}


class _Functions(TorchFunctionMode):
    """Some heads call an activation as a function, where no module can be replaced."""

    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self.rule, self.watching = rule, False

    def __torch_function__(self, function: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        if self.watching and function in ACTIVATION_FUNCTIONS:
            return self.rule.at(function).head(lambda z: function(z.clone(), *args[1:], **kwargs or {}), args[0])
        return function(*args, **kwargs or {})


@contextmanager
def _setting(owner: object, name: str, value: object) -> Iterator[None]:
    """Set an instance's attribute for a while. Afterwards it has its own value again, or its class's."""
    own = {name: vars(owner)[name]} if name in vars(owner) else {}
    vars(owner)[name] = value
    try:
        yield
    finally:
        del vars(owner)[name]
        vars(owner).update(own)


@contextmanager
def _following(model: Any, rule: Rule) -> Iterator[None]:
    """Send every activation through a rule. Those in the layers are feed-forward ones, and the rest are a head's."""
    functions = _Functions(rule)

    def through(place: Callable[..., Tensor], activation: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
        with _setting(functions, "watching", False):  # the activation may itself be written with tanh
            return place(lambda z: activation(z.clone()), z)  # and may work in place

    lists = (each for each in model.base_model.modules() if isinstance(each, nn.ModuleList))
    in_layers = {module for layers in lists for module in layers.modules()}
    with ExitStack() as stack:
        for module in model.modules():
            if isinstance(module, ACTIVATION_MODULES):
                place = rule.at(module).feed_forward if module in in_layers else rule.at(module).head
                stack.enter_context(_setting(module, "forward", partial(through, place, module.forward)))
        stack.enter_context(model.base_model.register_forward_hook(lambda *_: setattr(functions, "watching", True)))
        stack.enter_context(functions)
        yield
