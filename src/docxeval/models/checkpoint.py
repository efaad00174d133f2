"""A transformers model with its tokenizer and task, and how a document becomes its input."""

import copy
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from pydantic import BaseModel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from docxeval.config import BoxLevel
from docxeval.documents.document import Document
from docxeval.errors import InputError
from docxeval.files import read_json, write_json
from docxeval.models.architectures import ARCHITECTURES
from docxeval.models.tasks import TASKS
from docxeval.models.windows import Window, Windower

CONVENTIONS = "docxeval.json"
# What checkpoints carry beside the weights that a task reads: a pooler, a pre-training head, and buffers.
LEFTOVER = re.compile(r"(^|\.)pooler\.|^(cls\.|lm_head\.|vocab_)|(position_ids|token_type_ids|visual_bbox)$")


class Conventions(BaseModel):
    """How a model was fed when it was trained, and its baselines. Ours are stored beside the weights."""

    box_level: BoxLevel = "word"
    window: int = 512
    image_mean: tuple[float, float, float] = (0.9, 0.9, 0.9)  # a typical scan, where the training set is unknown
    baselines: dict[str, str] = {}


def model_class(architecture: str, task: str) -> Any:
    """By name, since the Auto classes leave out LayoutLM's question head."""
    family = transformers.CONFIG_MAPPING[architecture].__name__.removesuffix("Config")
    return getattr(transformers, family + TASKS[task].head)


def quiet_transformers() -> None:
    """Loading reports would list what `load` and `build` check anyway."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


class Checkpoint:
    """Everything that turns a document into logits."""

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, task: str, conventions: Conventions):
        self.model, self.tokenizer, self.conventions = model.eval(), tokenizer, conventions
        config = model.config
        config.return_dict = True
        self.architecture = ARCHITECTURES[config.model_type](model)
        self.task = TASKS[task]([config.id2label[i] for i in range(config.num_labels)])
        self.typed = getattr(config, "type_vocab_size", 1) > 1 and "token_type_ids" in tokenizer.model_input_names
        self.windower = Windower(
            tokenizer,
            min(conventions.window, config.max_position_embeddings - self.architecture.first_position),
            conventions.box_level == "segment",
            self.typed,
            getattr(tokenizer, "sep_token_box", self.architecture.separator_box),
        )

    @classmethod
    def load(cls, name: str | Path, conventions: Conventions | None = None) -> "Checkpoint":
        """Open a fine-tuned model from a folder or the Hub. `conventions` serve one that carries none."""
        quiet_transformers()
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            task = _task_of(name, config, (config.architectures or ["a model of no stated class"])[0])
            model, loaded = model_class(config.model_type, task).from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False, weights_only=True, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            own = transformers.utils.cached_file(name, CONVENTIONS, _raise_exceptions_for_missing_entries=False)
            conventions = _conventions(own, tokenizer, config, conventions)
        except InputError:
            raise
        except Exception as error:  # the Hub client, safetensors, pickle and tokenizers each raise their own
            raise InputError(f"Cannot load the model {name}: {error}") from error
        # Only a classifier reads the pooler.
        check_missing(name, (key for key in loaded["missing_keys"] if task == "cls" or ".pooler." not in key))
        if unused := sorted(key for key in loaded["unexpected_keys"] if not LEFTOVER.search(key)):
            raise InputError(
                f"{name} has weights that a {type(model).__name__} would leave out ({', '.join(unused[:4])}), "
                "so the explanation would be of another model."
            )
        check_tokenizer(name, tokenizer, config)
        if config.model_type == "layoutlmv3":
            _check_pixels(name)
        return cls(model, tokenizer, task, conventions)

    @classmethod
    def copy_of(cls, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase | None) -> "Checkpoint":
        """From a model in memory, which keeps its own device, precision, mode and gradients."""
        name = type(model).__name__
        task = _task_of(name, model.config, name)
        if tokenizer is None:
            raise InputError(f"A loaded {name} needs its tokenizer too: pass tokenizer=.")
        check_tokenizer(name, tokenizer, model.config)
        folder = Path(model.name_or_path) if model.name_or_path else None
        if folder and folder.is_dir() and model.config.model_type == "layoutlmv3":
            _check_pixels(folder)
        conventions = _conventions(folder and folder / CONVENTIONS, tokenizer, model.config)
        return cls(copy.deepcopy(model).float(), tokenizer, task, conventions)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        write_json(folder / CONVENTIONS, self.conventions.model_dump())

    def windows(self, document: Document) -> list[Window]:
        """The windows that the model reads: a classifier's first, or all."""
        return list(islice(self.windower(document), 1 if self.task.name == "cls" else None))

    def pixels(self, document: Document) -> Tensor:
        """The (3, side, side) image, scaled to -1..1."""
        image = np.array(document.thumbnail(self.model.config.input_size))
        return torch.from_numpy(image).permute(2, 0, 1) / 127.5 - 1

    def collate(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        """The keyword arguments of a plain transformers call."""

        def pad(rows: list[np.ndarray], value: int = 0) -> Tensor:
            return pad_sequence([torch.from_numpy(row) for row in rows], batch_first=True, padding_value=value)

        batch = {
            "input_ids": pad([window.ids for window in windows], self.model.config.pad_token_id),
            "attention_mask": pad([np.ones_like(window.ids) for window in windows]),
        }
        if self.typed:
            batch["token_type_ids"] = pad([window.types for window in windows])
        if "layout" in self.architecture.modalities:
            batch["bbox"] = pad([window.boxes for window in windows])
        if "image" in self.architecture.modalities:
            batch["pixel_values"] = torch.stack([self.pixels(window.document) for window in windows])
        return batch

    @torch.no_grad()
    def logits(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """Each window's logits, by a plain transformers call."""
        output = self.model(**{name: value.to(self.model.device) for name, value in self.collate(windows).items()})
        logits = torch.stack([output.start_logits, output.end_logits], -1) if self.task.name == "qa" else output.logits
        rows = logits.float().view(len(windows), -1, logits.shape[-1]).cpu().numpy()
        return [part[: len(window.ids)] for part, window in zip(rows, windows, strict=True)]


def _conventions(
    file: str | Path | None, tokenizer: PreTrainedTokenizerBase, config: Any, given: Conventions | None = None
) -> Conventions:
    """The model's own, or those given. With neither, a window ends where the tokenizer would truncate."""
    if file and Path(file).is_file():
        return Conventions(**read_json(Path(file)))
    return given or Conventions(window=min(tokenizer.model_max_length, config.max_position_embeddings))


def check_missing(name: str | Path, keys: Iterable[str]) -> None:
    if missing := sorted(keys):
        raise InputError(f"{name} has no weights for {', '.join(missing[:4])}, so they would be random.")


def _check_pixels(name: str | Path) -> None:
    """Refuse a model whose saved image processor would give it other pixels than `Checkpoint.pixels` does."""
    try:
        processor, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    except OSError:  # none was saved
        return
    scaling = [processor.get(key, 0.5) for key in ("image_mean", "image_std")]
    if not (processor.get("do_normalize", True) and all(np.allclose(values, 0.5) for values in scaling)):
        raise InputError(f"{name} does not normalise images with mean and deviation 0.5, the only scaling supported.")


def check_tokenizer(name: str | Path, tokenizer: PreTrainedTokenizerBase, config: Any) -> None:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name} has a {type(tokenizer).__name__}; only fast tokenizers are supported.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{name} has no tokenizer files. Save the model's tokenizer in the same folder.")
    if len(tokenizer) > config.vocab_size:
        raise InputError(f"{name}: the tokenizer has {len(tokenizer)} tokens but the model {config.vocab_size}.")


def check_architecture(name: str | Path, config: Any) -> None:
    if config.model_type not in ARCHITECTURES:
        raise InputError(f"{name} is a {config.model_type} model; these are supported: {', '.join(ARCHITECTURES)}.")
    if getattr(config, "is_decoder", False) or getattr(config, "position_embedding_type", "absolute") != "absolute":
        raise InputError(f"{name} is a decoder or has relative position embeddings, which are not supported.")
    if config.model_type == "layoutlmv3" and not (
        config.visual_embed and config.text_embed and config.patch_size == 16
    ):
        raise InputError(f"{name}: LayoutLMv3 is supported with both text and 16-pixel image patches.")


def _task_of(name: str | Path, config: Any, saved_as: str) -> str:
    check_architecture(name, config)
    for task in TASKS.values():
        if saved_as.endswith(task.head):
            if config.num_labels < 2 or config.problem_type not in (None, "single_label_classification"):
                raise InputError(f"{name} is a regression or multi-label model; only a softmax head is supported.")
            return task.name
    raise InputError(f"{name} was saved as {saved_as}, so its task head would be random. Fine-tune it first.")
