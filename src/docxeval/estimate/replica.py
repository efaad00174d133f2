"""A model of a setting's class and size with random weights, and made-up pages for it, so that nothing is fetched."""

from functools import cache
from io import BytesIO

import numpy as np
import torch
from PIL import Image
from transformers import AutoConfig

from docxeval.documents.document import Document
from docxeval.features.inlets import modalities_of
from docxeval.models.build import SIZES, train_tokenizer, untrained
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.models.families import LIKE_ROBERTA, model_class
from docxeval.models.loading import quiet_transformers
from docxeval.settings.config import ModelSettings

BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
PUBLISHED = {  # how they differ from their architecture's default in transformers
    "google-bert/bert-base-uncased": {},
    "FacebookAI/roberta-base": {},
    "microsoft/layoutlm-base-uncased": {},
    "microsoft/layoutlmv3-base": {},
    "answerdotai/ModernBERT-base": {},
    "SCUT-DLVCLab/lilt-roberta-en-base": {"vocab_size": 50265},
    "distilbert/distilroberta-base": {"num_hidden_layers": 6},
    "sentence-transformers/all-MiniLM-L6-v2": {
        "hidden_size": 384,
        "num_hidden_layers": 6,
        "intermediate_size": 1536,
        "vocab_size": 30522,
    },
}
SPECIAL_TOKENS = 2
WORD = "a."  # two tokens with either type of tokenizer, which is typical of a page


def has_bpe(model: ModelSettings) -> bool:
    return model.architecture in {*LIKE_ROBERTA, "modernbert"} and not model.text_weights


@cache
def modalities(architecture: str) -> tuple[str, ...]:
    with torch.device("meta"):
        return modalities_of(model_class(architecture, "cls")(AutoConfig.for_model(architecture)))


def size_of(model: ModelSettings) -> dict[str, float] | None:
    """The transformers config of a model's size; None for one that is neither known here nor on this disk."""
    name = model.checkpoint or model.text_weights or next(iter(model.finetuned.values()), None)
    if model.size or name is None:
        return dict(model.size)
    if name in PUBLISHED:
        return base_size(model) | PUBLISHED[name]
    try:
        config = AutoConfig.from_pretrained(name, revision=model.revision, local_files_only=True)
    except (OSError, ValueError):
        return None
    return _sizes(config)


def base_size(model: ModelSettings) -> dict[str, float]:
    return _sizes(AutoConfig.for_model(model.architecture))


def _sizes(config: object) -> dict[str, float]:
    return {key: getattr(config, key) for key in (*SIZES, "vocab_size") if hasattr(config, key)}


def replica(architecture: str, size: dict[str, float], image_size: int) -> Checkpoint:
    """A tagger if it reads text, whichever the task, since heads differ too little to matter."""
    quiet_transformers()
    tokenizer = train_tokenizer(architecture, ["a", "."] * 2) if "text" in modalities(architecture) else None
    task = "ser" if tokenizer else "cls"
    model = untrained(architecture, task, tokenizer, image_size, size | {"id2label": {0: "O", 1: "B-X"}})
    return Checkpoint(model, tokenizer, task, Conventions(square=image_size))


def page(tokens: int, image_size: int) -> Document:
    count, rng, png = max(tokens // 2, 2), np.random.default_rng(0), BytesIO()
    Image.fromarray(rng.integers(0, 256, (image_size, image_size, 3), np.uint8)).save(png, "PNG")
    boxes = [(x, y, x + 40, y + 10) for x, y in rng.integers(0, 950, (count, 2)).tolist()]
    return Document("replica", [WORD] * count, boxes, image=png.getvalue(), label="O", tags=["O"] * count)
