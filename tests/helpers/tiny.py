"""Untrained tiny checkpoints, and games on them, for any architecture and task."""

import torch
from transformers import ViTImageProcessorPil

from docxeval.documents.generated import generate
from docxeval.engine.explainer import Explainer
from docxeval.engine.network import Network
from docxeval.models.build import train_tokenizer, untrained
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.settings.catalog import METHODS

PAPER_ARCHITECTURES = ["bert", "roberta", "lilt", "layoutlmv3"]
ARCHITECTURES = [*PAPER_ARCHITECTURES, "xlm-roberta", "distilbert", "layoutlm"]
IMAGE_ARCHITECTURES = ["vit", "beit", "deit", "dinov2", "swin", "resnet", "convnext"]
SIZES = {  # what some families need beside the usual sizes
    "modernbert": {"local_attention": 8, "global_attn_every_n_layers": 2, "classifier_pooling": "mean"},
    "deberta-v2": {"relative_attention": True, "position_biased_input": False, "pooler_hidden_size": 48},
    "bros": {"hidden_size": 64},
    "electra": {"embedding_size": 32},
    "albert": {"embedding_size": 32},
    "bart": {"encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 2, "decoder_attention_heads": 2}
    | {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "eos_token_id": 3},
    "longformer": {"attention_window": 64},
    "xlnet": {"d_head": 24, "d_inner": 64},
    "swin": {"embed_dim": 12, "depths": [1, 1], "num_heads": [2, 2], "window_size": 4},
    "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "convnext": {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "dinov2": {"patch_size": 16},
}
TASKS = ["cls", "ser", "qa"]
LABELS = {
    "cls": ["invoice", "order", "receipt", "quote"],
    "ser": ["O", *(f"{edge}-{name}" for name in ("NAME", "DATE", "CITY", "TOTAL") for edge in "BI")],
    "qa": ["start", "end"],
}


def documents(task, count=1, split="test"):
    return list(generate(task, split, count, seed=0))


def methods_for(game):
    """The built-in methods, less the controls that need a target with words."""
    return [name for name in METHODS if game.targets[0].words or name not in ("own_word", "nearest_words")]


def image_processor(side=32):
    return ViTImageProcessorPil(size={"height": side, "width": side}, image_mean=[0.4, 0.5, 0.6], image_std=[0.2] * 3)


def checkpoint(architecture="bert", task="ser", window=64, **config):
    """Every weight is random, biases and norms too, so that no term of a forward pass can be left out unseen."""
    torch.manual_seed(0)
    words = [word for document in documents(task, 3, "train") for word in document.words]
    tokenizer = train_tokenizer(architecture, [*words, "abcdefghijklmnopqrstuvwxyz0123456789$"])
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    if architecture == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    if architecture in IMAGE_ARCHITECTURES:
        tokenizer = None
    sizes = SIZES[architecture] if architecture == "swin" else sizes | SIZES.get(architecture, {})
    model = untrained(architecture, task, tokenizer, 32, sizes | {"id2label": dict(enumerate(LABELS[task]))} | config)
    for name, weights in model.named_parameters():
        weights.data += torch.randn_like(weights) * (1 if "rel_pos" in name else 0.12)
    return Checkpoint(model, tokenizer, task, Conventions(window=window), None if tokenizer else image_processor())


def explainer(model, max_targets=3, device="cpu", **options):
    network = Network(model, device, **options)
    return Explainer(network, 0, max_targets, 8, 0.1, documents(model.task.name, 4, "train"))


def game(architecture="bert", task="ser", max_targets=3, **config):
    return explainer(checkpoint(architecture, task, **config), max_targets).game(documents(task)[0])
