"""Open a transformers model's parts, and refuse those that would make it another model than the one that was saved."""

import re
from collections.abc import Iterable
from inspect import signature
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.auto.image_processing_auto import AutoImageProcessor
from transformers.utils import cached_file

from docxeval.common.errors import InputError
from docxeval.models.families import model_class, task_of

# What checkpoints carry beside the weights that a task reads: a pooler, a pre-training head, and buffers.
LEFTOVER = re.compile(r"(^|\.)pooler\.|^(cls\.|lm_head\.|vocab_)|(position_ids|token_type_ids|visual_bbox)$")


def quiet_transformers() -> None:
    """Loading reports would list what is checked here anyway."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def hub_revision(name: str | None, revision: str | None) -> str | None:
    """The Hub commit that was used, which names the cache's folder."""
    if name is None or Path(name).is_dir():
        return None
    return Path(cached_file(name, "config.json", revision=revision, local_files_only=True)).parent.name


def takes(model: Any, argument: str) -> bool:
    """Whether a model, or a class of models, has an input such as `input_ids`, `bbox` or `pixel_values`."""
    return argument in signature(model.forward).parameters


def reads_images(model: PreTrainedModel) -> bool:
    """A language model that can also take pictures is given the page's words alone."""
    config = model.config
    beside_text = takes(model, "bbox") and getattr(config, "visual_embed", True)
    return takes(model, "pixel_values") and (beside_text or not takes(model, "input_ids"))


def open_weights(name: str | Path) -> tuple[PreTrainedModel, str]:
    """A fine-tuned model, and its task."""
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    saved_as = (config.architectures or ["a model of no stated class"])[0]
    task = task_of(name, saved_as)
    model, loaded = model_class(config.model_type, task, saved_as).from_pretrained(
        name, dtype=torch.float32, trust_remote_code=False, weights_only=True, output_loading_info=True
    )
    # Only a classifier reads the pooler.
    check_missing(name, (key for key in loaded["missing_keys"] if task == "cls" or ".pooler." not in key))
    if unused := sorted(key for key in loaded["unexpected_keys"] if not LEFTOVER.search(key)):
        raise InputError(
            f"{name} has weights that a {type(model).__name__} would leave out ({', '.join(unused[:4])}), "
            "so the explanation would be of another model."
        )
    return model, task


def check_missing(name: str | Path, keys: Iterable[str]) -> None:
    if missing := sorted(keys):
        raise InputError(f"{name} has no weights for {', '.join(missing[:4])}, so they would be random.")


def open_tokenizer(
    name: str | Path, model: PreTrainedModel, revision: str | None = None
) -> PreTrainedTokenizerBase | None:
    """None for a model that reads no text."""
    if not takes(model, "input_ids"):
        return None
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
    check_tokenizer(name, tokenizer, model.config)
    return tokenizer


def check_tokenizer(name: str | Path, tokenizer: PreTrainedTokenizerBase, config: Any) -> None:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name} has a {type(tokenizer).__name__}; only fast tokenizers are supported.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{name} has no tokenizer files. Save the model's tokenizer in the same folder.")
    if len(tokenizer) > (size := config.get_text_config().vocab_size):
        raise InputError(f"{name}: the tokenizer has {len(tokenizer)} tokens but the model {size}.")


def open_image_processor(name: str | Path, model: PreTrainedModel, revision: str | None = None) -> Any:
    """None for a model that reads no image, and for one that was saved without its processor."""
    if not reads_images(model):
        return None
    try:
        transformers.ImageProcessingMixin.get_image_processor_dict(name, revision=revision)
    except OSError:
        return None
    return AutoImageProcessor.from_pretrained(name, revision=revision, trust_remote_code=False)
