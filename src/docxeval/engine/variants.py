"""A game on a model with random weights, and on a page whose groups are exchanged with another's."""

import copy
from functools import lru_cache

import numpy as np
import torch
from torch import nn

from docxeval.documents.document import Document
from docxeval.engine.game import Game
from docxeval.engine.network import Network
from docxeval.engine.network_game import NetworkGame

DEPTHS = ("head", "layers")  # what is randomised: the task's head, or that and every transformer layer


def _of_network(game: Game) -> NetworkGame:
    game.require("gradients")
    assert isinstance(game, NetworkGame)
    return game


@lru_cache(len(DEPTHS))
def randomised(network: Network, depth: str, seed: int) -> Network:
    """A copy with new weights down to `depth`. Embeddings stay, since they are the input that is explained."""
    model = copy.deepcopy(network.checkpoint.model)
    body = dict(model.base_model.named_modules())
    modules = [module for module in model.modules() if module not in body.values()][::-1]
    modules += [module for name, module in body.items() if "pooler" in name]
    if depth == "layers":
        stacks = (module for module in body.values() if isinstance(module, nn.ModuleList))
        modules += dict.fromkeys(module for stack in stacks for module in stack.modules())
    rng = torch.Generator().manual_seed(seed)
    for module in modules:
        if isinstance(module, nn.LayerNorm):
            module.reset_parameters()
        elif isinstance(module, nn.Linear | nn.Conv2d):  # at the trained scale, or a layer would just pass its input on
            module.weight.copy_(torch.randn(module.weight.shape, generator=rng) * module.weight.std().item())
            if module.bias is not None:
                module.bias.zero_()
    return Network(network.checkpoint.replace(model), str(network.device), network.fast, network.batch_tokens)


def replayed(game: Game, depth: str) -> Game:
    """The same page and targets, on a randomised model."""
    own = _of_network(game)

    def make() -> Game:
        network = randomised(own.network, depth, own.seed[0])
        return NetworkGame(
            network, network.features(own.features.window), own.targets, own.seed, references=own.references
        )

    return game.once(("randomised", depth), make)


def classes_when_mixed(game: Game, other: Document, keep: np.ndarray) -> list[str] | None:
    """The class with the (M, N) groups kept and the rest taken from another page; None if their tokens do not match."""
    own = _of_network(game)
    network, features = own.network, own.features
    theirs = network.features(network.checkpoint.windows(other)[0])
    if theirs.shapes != features.shapes:
        return None
    atoms = torch.from_numpy(keep)[:, features.group_of_atom].to(own.device)
    logits = network.logits(features, features.mix(atoms, own.x, theirs.x), "float32")
    return [network.task.labels[column] for column in logits[:, 0].argmax(1)]
