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
    AutoTokenizer,
    BertTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    RobertaTokenizer,
)

from docxeval.config import ModelSettings
from docxeval.documents.document import Document
from docxeval.errors import InputError
from docxeval.models.architectures import ARCHITECTURES
from docxeval.models.checkpoint import (
    Checkpoint,
    Conventions,
    check_architecture,
    check_missing,
    check_tokenizer,
    model_class,
    quiet_transformers,
)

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
    quiet_transformers()
    labels = labels or ["start", "end"]
    head = {"id2label": dict(enumerate(labels)), "label2id": {label: i for i, label in enumerate(labels)}}
    if settings.checkpoint:
        tokenizer, config = _open(settings.checkpoint, settings.revision, settings.architecture)
        config.update(head | {"problem_type": None})
        model = _pretrained(model_class(settings.architecture, task), settings.checkpoint, settings.revision, config)
    elif settings.text_weights:
        tokenizer, config = _open(settings.text_weights, settings.revision, "bert")
        donor = _pretrained(AutoModel, settings.text_weights, settings.revision, config)
        sizes = {name: getattr(config, name) for name in (*SIZES, "vocab_size", "hidden_act")}
        model = untrained(settings.architecture, task, tokenizer, image_size, sizes | head)
        _borrow(model, donor)
    else:
        texts = [word for document in train for word in document.words + (document.question or "").split()]
        tokenizer = train_tokenizer(settings.architecture, texts)
        model = untrained(settings.architecture, task, tokenizer, image_size, settings.size | head)
    return Checkpoint(model, tokenizer, task, conventions)


def _open(name: str, revision: str | None, architecture: str) -> tuple[PreTrainedTokenizerBase, Any]:
    """A tokenizer and config. What could not be explained is refused now, and not after training."""
    config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if config.model_type != architecture:
        raise InputError(f"{name} is a {config.model_type}, not a {architecture}.")
    check_architecture(name, config)
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    check_tokenizer(name, tokenizer, config)
    return tokenizer, config


def _pretrained(kind: Any, name: str, revision: str | None, config: Any) -> PreTrainedModel:
    """Only a head and a pooler may start at random."""
    options = {"dtype": torch.float32, "ignore_mismatched_sizes": True, "output_loading_info": True}
    model, loaded = kind.from_pretrained(name, revision=revision, config=config, **options)
    fresh = {*loaded["missing_keys"], *(key for key, *_ in loaded["mismatched_keys"])}
    check_missing(
        name, (key for key in fresh if not any(part in key for part in ("classifier.", "qa_outputs.", "pooler.")))
    )
    return model


def train_tokenizer(architecture: str, words: list[str]) -> PreTrainedTokenizerBase:
    """A small tokenizer of the type that the architecture is published with."""
    if not ARCHITECTURES[architecture].counts_from_padding:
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
    architecture: str, task: str, tokenizer: PreTrainedTokenizerBase, image_size: int, options: dict[str, Any]
) -> PreTrainedModel:
    """A transformers model with random weights, except that near coordinates start with near embeddings."""
    first = tokenizer.pad_token_id + 1 if ARCHITECTURES[architecture].counts_from_padding else 0
    fitted = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    fitted["max_position_embeddings"] = first + 512
    if architecture == "layoutlmv3":
        sixth = options["hidden_size"] // 6
        fitted |= {"coordinate_size": sixth, "shape_size": sixth, "input_size": image_size}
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
