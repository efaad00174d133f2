"""Time each kind of work on this device, with the engine's own code."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from docxeval.backends import compiling as compiler
from docxeval.documents.document import Document
from docxeval.engine.attribution import ValuePool
from docxeval.engine.cost import TIMED_POINTS
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.engine.network_game import NetworkGame
from docxeval.estimate.replica import page
from docxeval.features.embedded import EmbeddedFeatures
from docxeval.methods import gradient, perturbation
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.training import Examples, mixed_precision, task_score, train_step

CPU_FLOP = 7e10  # in one timed batch: enough for a CPU's full speed, and about half a second of a core
ENOUGH = 0.25  # seconds for which a short piece of work is repeated
TARGETS = 3
NOISE_DRAWS = 16


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """The best of a few runs. A GPU's first run chooses kernels and takes memory, so it is never the only one."""
    laps: list[float] = []
    while len(laps) < 1 + (device.type == "cuda") or (sum(laps) < ENOUGH and len(laps) < 3):
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        laps.append(time.perf_counter() - start)
    return min(laps)


@contextmanager
def compiling(at_once: bool) -> Iterator[None]:
    """A job on a GPU compiles some steps once it has run for a while. A timing must not switch half-way."""
    usual, compiler.WARM_UP = compiler.WARM_UP, 0 if at_once else sys.maxsize
    try:
        yield
    finally:
        compiler.WARM_UP = usual


@cache
def start_up_seconds() -> float:
    """What every job that runs a model spends on imports."""
    start = time.perf_counter()
    modules = "docxeval.evaluation.recorder, transformers.models.bert.modeling_bert"
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
    return time.perf_counter() - start


def _affordable(checkpoint: Checkpoint, length: int, wanted: int) -> int:
    """The real batch on a GPU, and on a CPU as much of it as takes a moment."""
    if checkpoint.model.device.type == "cuda":
        return wanted
    flop = 2 * length * checkpoint.model.num_parameters(exclude_embeddings=True)
    return int(np.clip(CPU_FLOP // flop, 1, wanted))


def _game(network: Network, document: Document) -> NetworkGame:
    game = Explainer(network, max_targets=TARGETS, noise_draws=NOISE_DRAWS).game(document)
    assert isinstance(game, NetworkGame), "the made-up page has words"
    return game


def _features(network: Network, document: Document) -> EmbeddedFeatures:
    return network.features(network.checkpoint.windows(document)[0])


def _one_token(network: Network, features: EmbeddedFeatures, parts: Mapping[str, Tensor], precision: str) -> Tensor:
    """A pass whose last layer serves one token."""
    rows = torch.zeros(len(next(iter(parts.values()))), 1, dtype=torch.long, device=network.device)
    return network.backend.logits(features, parts, rows, precision)


def _explaining(network: Network, document: Document) -> dict[str, float]:
    game, features = _game(network, document), _features(network, document)
    clock, rng = partial(seconds, device=network.device), np.random.default_rng(0)
    count = _affordable(network.checkpoint, features.length, game.batch_size)
    keep = torch.from_numpy(rng.random((count, game.n_groups)) < 0.5)

    def masked(precision: str) -> None:
        parts = features.mix(keep[:, features.group_of_atom].to(network.device), game.x, game.baseline)
        _one_token(network, features, parts, precision).cpu()

    @cache
    def forward(precision: str) -> float:
        network.logits(features, features.split(game.x[None]), precision)  # packs the weights
        return clock(partial(masked, precision)) / count

    with torch.no_grad():
        found = {"fast": forward(network.fast), "fine": forward(network.fine), "float32": forward("float32")}
    found["curve"], found["check"] = found["fast"], found["fine"] * (network.fine != network.fast)
    found["noise"] = clock(lambda: ValuePool(features, draws=NOISE_DRAWS).noise) / NOISE_DRAWS

    gradient.guided_backprop(game)  # packs the transposed weights
    points, passes = min(count, TIMED_POINTS), 1 + game.n_targets
    alone = clock(lambda: gradient.integrated_gradients(game, 1)) / passes
    found["gradient"] = clock(lambda: gradient.integrated_gradients(game, points)) / (points * passes)
    found["call"] = max(alone - found["gradient"], 0)  # what a call of the model costs, however small its batch
    found["features"] = clock(lambda: network.features(features.window))

    # With made-up outputs in place of the model's, what is left of a method is its own arithmetic.
    def outputs(masks: torch.Tensor, fast: bool = False) -> torch.Tensor:
        effects = rng.standard_normal((masks.shape[1], game.n_targets)) ** 5  # a few groups matter most
        return (~masks).double() @ torch.from_numpy(effects)

    free = game.replace(drop=outputs, drop_atoms=outputs)
    perturbation.lime(free)  # imports scikit-learn
    found["lime"] = clock(lambda: perturbation.lime(free)) / game.n_targets
    found["kernel_shap"] = clock(lambda: perturbation.kernel_shap(free))
    found["occlusion"] = clock(lambda: perturbation.occlusion(free))
    return found


def _training(checkpoint: Checkpoint, document: Document, batch_size: int) -> dict[str, float]:
    """Per window, except for `update`, which is per step."""
    model, examples = checkpoint.model.requires_grad_(), Examples(checkpoint, [document])
    clock, optimiser = partial(seconds, device=model.device), torch.optim.AdamW(model.parameters(), 0, fused=True)
    count = _affordable(checkpoint, max(len(examples[0].ids), 1), batch_size)

    def load() -> dict[str, torch.Tensor]:
        return examples.collate([examples[0] for _ in range(count)])

    def update() -> None:
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()

    model.train()
    train_step(model, optimiser, examples.collate([examples[0]]), 1)  # makes the optimiser's state
    while True:
        try:
            step = clock(partial(train_step, model, optimiser, load(), 1))
            break
        except torch.OutOfMemoryError:
            if not (count := count // 2):
                raise
    found = {"update": clock(update), "load": clock(load) / count}
    found["train"] = max(step - found["update"], 0) / count
    model.zero_grad()
    pages = min(count, 8)
    return found | {"score": clock(lambda: task_score(checkpoint, [document] * pages)) / pages}


@dataclass(frozen=True)
class Speed:
    """A model's seconds for each kind of work on windows of a few lengths, and what determines its memory."""

    tokens: Sequence[int]
    seconds: Sequence[Mapping[str, float]]
    batch_tokens: int
    weights: int  # bytes
    layers: int
    hidden: int
    gradient_bytes: int  # that a backward pass to the input keeps, per token
    training_bytes: int  # the same with a gradient for the weights

    def at(self, tokens: float) -> dict[str, float]:
        return {
            kind: float(np.interp(tokens, self.tokens, [s[kind] for s in self.seconds])) for kind in self.seconds[0]
        }


def _kept_bytes(work: Callable[[], object]) -> int:
    """The size of what autograd keeps for the backward pass."""
    sizes = {}

    def note(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.layout == torch.strided:
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        work()
    return sum(sizes.values())


def measure(network: Network, tokens: Sequence[int], image_size: int, batch_size: int) -> Speed:
    checkpoint, config = network.checkpoint, network.checkpoint.model.config
    pages = [page(count, image_size) for count in tokens]
    explaining = [network.patiently(partial(_explaining, network, each)) for each in pages]
    features = _features(network, pages[-1])

    def per_token(run: Callable[[int], object]) -> int:
        """What a second input adds to the first, which leaves out the weights."""
        return (_kept_bytes(partial(run, 2)) - _kept_bytes(partial(run, 1))) // features.length

    def explain(count: int) -> object:
        inputs = features.split(features.x.repeat(count, 1).requires_grad_())
        return _one_token(network, features, inputs, network.fast)

    def train(count: int) -> object:
        batch = checkpoint.collate([features.window] * count)
        with mixed_precision(network.device):
            return checkpoint.model.train()(**{name: value.to(network.device) for name, value in batch.items()})

    gradient_bytes = per_token(explain)
    training = [_training(checkpoint, each, batch_size) for each in pages]
    return Speed(
        tokens,
        [{**a, **b} for a, b in zip(explaining, training, strict=True)],
        network.batch_tokens,
        4 * checkpoint.model.num_parameters(),
        getattr(config, "num_hidden_layers", 1),
        getattr(config, "hidden_size", 0),
        gradient_bytes,
        per_token(train),
    )
