"""The model that fine-tuning starts from: a published one, one with borrowed text weights, or an untrained one."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoConfig,
    AutoModel,
    BertTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    RobertaTokenizer,
)

from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.models import loading
from docxeval.models.checkpoint import Checkpoint, Conventions
from docxeval.models.families import LIKE_ROBERTA, model_class
from docxeval.settings.config import ModelSettings

SIZES = ("hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size", "layer_norm_eps")
VOCABULARY = 2000  # of an untrained model


def build(
    settings: ModelSettings,
    task: str,
    labels: list[str],
    conventions: Conventions,
    image_size: int,
    train: Sequence[Document],
) -> Checkpoint:
    """A model with a head for the labels. Its random weights come from torch's global generator."""
    loading.quiet_transformers()
    labels, kind, processor = labels or ["start", "end"], model_class(settings.architecture, task), None
    head = {"id2label": dict(enumerate(labels)), "label2id": {label: i for i, label in enumerate(labels)}}
    if name := settings.checkpoint:
        model = _pretrained(kind, name, settings.revision, settings.architecture, head | {"problem_type": None})
        tokenizer = loading.open_tokenizer(name, model, settings.revision)
        processor = loading.open_image_processor(name, model, settings.revision)
    elif name := settings.text_weights:
        donor = _pretrained(AutoModel, name, settings.revision, "bert", {})
        if donor.config.is_decoder:
            raise InputError(f"{name} is a decoder, so its weights do not fit an encoder.")
        tokenizer = loading.open_tokenizer(name, donor, settings.revision)
        sizes = {name: getattr(donor.config, name) for name in (*SIZES, "vocab_size", "hidden_act")}
        model = untrained(settings.architecture, task, tokenizer, image_size, sizes | head)
        _borrow(model, donor)
    else:
        texts = [word for document in train for word in document.words + (document.question or "").split()]
        tokenizer = train_tokenizer(settings.architecture, texts) if loading.takes(kind, "input_ids") else None
        model = untrained(settings.architecture, task, tokenizer, image_size, settings.size | head)
    if processor is not None or tokenizer is None:  # it learns from the prepared pages, which are square
        conventions = conventions.model_copy(update={"square": image_size})
    return Checkpoint(model, tokenizer, task, conventions, processor)


def _pretrained(kind: Any, name: str, revision: str | None, architecture: str, head: dict[str, Any]) -> PreTrainedModel:
    """Only a head and a pooler may start at random."""
    config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if config.model_type != architecture:
        raise InputError(f"{name} is a {config.model_type}, not a {architecture}.")
    config.update(head)
    options = {"dtype": torch.float32, "ignore_mismatched_sizes": True, "output_loading_info": True}
    model, loaded = kind.from_pretrained(name, revision=revision, config=config, **options)
    fresh = {*loaded["missing_keys"], *(key for key, *_ in loaded["mismatched_keys"])}
    body = "" if model.base_model is model else f"{model.base_model_prefix}."
    loading.check_missing(name, (key for key in fresh if key.startswith(body) and "pooler." not in key))
    return model


def train_tokenizer(architecture: str, words: list[str]) -> PreTrainedTokenizerBase:
    """A small tokenizer of the type that the architecture is published with."""
    if architecture not in LIKE_ROBERTA:
        # Counted here, since the library's WordPiece trainer gives another vocabulary on each run.
        counts = Counter(word.lower() for word in words)
        letters = sorted(set("".join(counts)))
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
        pieces += [word for word, _ in counts.most_common(VOCABULARY)]
        return BertTokenizer(vocab={piece: i for i, piece in enumerate(dict.fromkeys(pieces))})
    learner = ByteLevelBPETokenizer(add_prefix_space=True)
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learner.train_from_iterator(words, VOCABULARY, special_tokens=specials, show_progress=False)
    learnt = json.loads(learner.to_str())["model"]
    return RobertaTokenizer(learnt["vocab"], [tuple(pair) for pair in learnt["merges"]], add_prefix_space=True)


def untrained(
    architecture: str, task: str, tokenizer: PreTrainedTokenizerBase | None, image_size: int, options: dict[str, Any]
) -> PreTrainedModel:
    """A transformers model with random weights, except that near coordinates start with near embeddings."""
    fitted = {"image_size": image_size}
    if tokenizer is not None:
        fitted = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
        fitted["max_position_embeddings"] = 512 + (tokenizer.pad_token_id + 1) * (architecture in LIKE_ROBERTA)
    if architecture == "layoutlmv3":
        sixth = options["hidden_size"] // 6
        fitted |= {"coordinate_size": sixth, "shape_size": sixth, "input_size": image_size}
    if architecture == "xlnet":  # it has no table of positions, and refuses a size for one
        del fitted["max_position_embeddings"]
    model = model_class(architecture, task)(AutoConfig.for_model(architecture, **fitted | options))
    for name, table in model.named_parameters():
        if name.endswith(tuple(f".{axis}_position_embeddings.weight" for axis in "xyhw")):
            # A few hundred pages cannot teach 1,024 unrelated rows that they are neighbours.
            wavelengths = torch.logspace(1.7, 3.6, table.shape[1])
            phases = torch.arange(len(table))[:, None] / wavelengths + torch.rand(table.shape[1])
            table.data = 0.02 * torch.sin(2 * torch.pi * phases)
    return model


def _borrow(model: PreTrainedModel, donor: PreTrainedModel) -> None:
    """Copy a BERT into the text stream."""
    own, weights = model.base_model.state_dict(), donor.state_dict()
    positions = weights.pop("embeddings.position_embeddings.weight")[:512]
    own["embeddings.position_embeddings.weight"][-512:][: len(positions)] = positions
    if model.config.model_type == "layoutlmv3":  # it normalises twice, and the second scale is the one that lasts
        weights |= {f"LayerNorm.{name}": weights.pop(f"embeddings.LayerNorm.{name}") for name in ("weight", "bias")}
    unused = [name for name in weights if name not in own and not name.startswith("pooler.")]
    if unused:
        raise InputError(f"A {model.config.model_type} cannot take text_weights: it has no place for {unused[0]}.")
    model.base_model.load_state_dict({name: weights[name] for name in weights if name in own}, strict=False)
