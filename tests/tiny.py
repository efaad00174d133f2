"""Untrained tiny checkpoints, and games on them, for any architecture and task."""

import torch

from docxeval.documents.generated import generate
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.models.build import train_tokenizer, untrained
from docxeval.models.checkpoint import Checkpoint, Conventions

PAPER_ARCHITECTURES = ["bert", "roberta", "lilt", "layoutlmv3"]
ARCHITECTURES = [*PAPER_ARCHITECTURES, "xlm-roberta", "distilbert", "layoutlm"]
TASKS = ["cls", "ser", "qa"]
LABELS = {
    "cls": ["invoice", "order", "receipt", "quote"],
    "ser": ["O", *(f"{edge}-{name}" for name in ("NAME", "DATE", "CITY", "TOTAL") for edge in "BI")],
    "qa": ["start", "end"],
}


def documents(task, count=1, split="test"):
    return list(generate(task, split, count, seed=0))


def checkpoint(architecture="bert", task="ser", window=64, **config):
    """Every weight is random, biases and norms too, so that no term of a forward pass can be left out unseen."""
    torch.manual_seed(0)
    words = [word for document in documents(task, 3, "train") for word in document.words]
    tokenizer = train_tokenizer(architecture, [*words, "abcdefghijklmnopqrstuvwxyz0123456789$"])
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    if architecture == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    model = untrained(architecture, task, tokenizer, 32, sizes | {"id2label": dict(enumerate(LABELS[task]))} | config)
    for name, weights in model.named_parameters():
        weights.data += torch.randn_like(weights) * (1 if "rel_pos" in name else 0.12)
    return Checkpoint(model, tokenizer, task, Conventions(window=window))


def explainer(model, max_targets=3, device="cpu", **options):
    network = Network(model, device, **options)
    return Explainer(network, 0, max_targets, 8, 0.1, documents(model.task.name, 4, "train"))


def game(architecture="bert", task="ser", max_targets=3, **config):
    return explainer(checkpoint(architecture, task, **config), max_targets).game(documents(task)[0])
