"""A transformers model with its tokenizer, image processor and task, and how a document becomes its input."""

import copy
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from pydantic import BaseModel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from docxeval.common.errors import InputError
from docxeval.common.files import read_json, write_json
from docxeval.documents.document import Document
from docxeval.models import loading
from docxeval.models.families import SEPARATOR_BOXES, task_of
from docxeval.models.pixels import Pixels
from docxeval.models.tasks import TASKS
from docxeval.models.windows import Window, Windower
from docxeval.settings.config import BoxLevel

CONVENTIONS = "docxeval.json"
UNSTATED = 10**6  # transformers gives a length far beyond this to a tokenizer that states none


class Conventions(BaseModel):
    """How a model was fed when it was trained, and its baselines. Ours are stored beside the weights."""

    box_level: BoxLevel = "word"
    window: int = 512
    image_mean: tuple[float, float, float] = (0.9, 0.9, 0.9)  # a typical scan, where the training set is unknown
    baselines: dict[str, str] = {}
    square: int | None = None  # the side to which pages were squeezed before an image processor saw them

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Checkpoint:
    """Everything that turns a document into logits."""

    def __init__(
        self,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None,
        task: str,
        conventions: Conventions,
        image_processor: Any = None,
    ) -> None:
        self.model, self.tokenizer, self.conventions = model.eval(), tokenizer, conventions
        self.image_processor = image_processor
        self.name, config = model.name_or_path or type(model).__name__, model.config
        config.return_dict = True
        if config.problem_type == "regression":
            raise InputError(
                f"{self.name} is a regression model, and has no labels whose probability could be explained."
            )
        # transformers' pipelines read a lone logit through a sigmoid too.
        independent = task == "cls" and (config.problem_type == "multi_label_classification" or config.num_labels == 1)
        self.task = TASKS[task]([config.id2label[i] for i in range(config.num_labels)], independent)
        self.reads_boxes, modules = loading.takes(model, "bbox"), dict(model.named_modules())
        # A model that looks boxes up in tables takes whole numbers to 1000; BROS takes fractions of the page.
        self.box_tables = any(name.endswith(".x_position_embeddings") for name in modules)
        tables = (each for name, each in modules.items() if name.endswith("embeddings.position_embeddings"))
        padding = getattr(next(tables, None), "padding_idx", None)  # RoBERTa's positions start just after it
        self.first_position: int = 0 if padding is None else padding + 1
        self.pixels = self._pixels(image_processor) if loading.reads_images(model) else None
        self.windower = None if tokenizer is None else self._windower(tokenizer)

    def _pixels(self, processor: Any) -> Pixels:
        if processor is not None:
            processor.apply_ocr = False  # LayoutLMv3's would run Tesseract
            return Pixels(processor, self.conventions.square)
        if not (side := self.conventions.square or getattr(self.model.config, "input_size", None)):
            raise InputError(f"{self.name} has no image processor. Save the model's processor in the same folder.")
        return Pixels(None, side)

    def _windower(self, tokenizer: PreTrainedTokenizerBase) -> Windower:
        config = self.model.config.get_text_config()
        if getattr(config, "pad_token_id", None) is None:  # a decoder finds each input's end in a batch by this id
            used = tokenizer("a")["input_ids"]
            spare = (token for token in (tokenizer.pad_token_id, *tokenizer.all_special_ids) if token is not None)
            config.pad_token_id = next((token for token in spare if token not in used), 0)
        return Windower(
            tokenizer,
            min(self.conventions.window, _positions(config) - self.first_position),
            self.conventions.box_level == "segment",
            getattr(config, "type_vocab_size", 1) > 1 and "token_type_ids" in tokenizer.model_input_names,
            getattr(tokenizer, "sep_token_box", SEPARATOR_BOXES.get(config.model_type, (0, 0, 0, 0))),
        )

    @classmethod
    def load(cls, name: str | Path, conventions: Conventions | None = None) -> "Checkpoint":
        """Open a fine-tuned model from a folder or the Hub. `conventions` serve one that carries none."""
        loading.quiet_transformers()
        try:
            model, task = loading.open_weights(name)
            tokenizer, processor = loading.open_tokenizer(name, model), loading.open_image_processor(name, model)
            own = transformers.utils.cached_file(name, CONVENTIONS, _raise_exceptions_for_missing_entries=False)
            conventions = _conventions(own, tokenizer, model.config, conventions)
        except InputError:
            raise
        except Exception as error:  # the Hub client, safetensors, pickle and tokenizers each raise their own
            raise InputError(f"Cannot load the model {name}: {error}") from error
        return cls(model, tokenizer, task, conventions, processor)

    @classmethod
    def copy_of(cls, model: PreTrainedModel, preprocessor: Any) -> "Checkpoint":
        """From a model in memory, which keeps its own device, precision, mode and gradients.

        `preprocessor` is its tokenizer, its image processor, or a processor that holds both.
        """
        name, folder = type(model).__name__, Path(model.name_or_path) if model.name_or_path else None
        task, reads_text = task_of(name, name), loading.takes(model, "input_ids")
        tokenizer = getattr(preprocessor, "tokenizer", preprocessor) if reads_text else None
        processor = getattr(preprocessor, "image_processor", None if reads_text else preprocessor)
        if reads_text and tokenizer is None:
            raise InputError(f"A loaded {name} needs its tokenizer too: pass tokenizer=.")
        if tokenizer is not None:
            loading.check_tokenizer(name, tokenizer, model.config)
        if processor is None and folder:
            processor = loading.open_image_processor(model.name_or_path, model)
        conventions = _conventions(folder and folder / CONVENTIONS, tokenizer, model.config)
        return cls(copy.deepcopy(model).float(), tokenizer, task, conventions, copy.deepcopy(processor))

    def replace(self, model: PreTrainedModel | None = None, **conventions: Any) -> "Checkpoint":
        """The same with other weights or conventions, or with the labels that its config now has."""
        changed = self.conventions.model_copy(update=conventions)
        return Checkpoint(model or self.model, self.tokenizer, self.task.name, changed, self.image_processor)

    def save(self, folder: Path) -> None:
        for part in self.model, self.tokenizer, self.image_processor:
            if part is not None:
                part.save_pretrained(folder)
        write_json(folder / CONVENTIONS, self.conventions.stored())

    def windows(self, document: Document) -> list[Window]:
        """The windows that the model reads: a classifier's first, or all."""
        if self.windower is None:
            return [Window.without_tokens(document)]
        return list(islice(self.windower(document), 1 if self.task.name == "cls" else None))

    def collate(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        """The keyword arguments of a plain transformers call."""

        def pad(rows: list[np.ndarray], value: int = 0) -> Tensor:
            return pad_sequence([torch.from_numpy(row) for row in rows], batch_first=True, padding_value=value)

        batch = {}
        if self.windower is not None:
            batch["input_ids"] = pad([each.ids for each in windows], self.model.config.get_text_config().pad_token_id)
            batch["attention_mask"] = pad([np.ones_like(window.ids) for window in windows])
            if self.windower.typed:
                batch["token_type_ids"] = pad([window.types for window in windows])
        if self.reads_boxes:
            boxes = pad([window.boxes for window in windows])
            batch["bbox"] = boxes if self.box_tables else boxes / 1000
        if self.pixels is not None:
            batch["pixel_values"] = torch.stack([self.pixels(window.document) for window in windows])
        return {name: value for name, value in batch.items() if loading.takes(self.model, name)}

    def logits_of(self, output: Any) -> Tensor:
        """A call's (batch, 1 or tokens, classes) logits; a question has the two classes start and end."""
        logits = torch.stack([output.start_logits, output.end_logits], -1) if self.task.name == "qa" else output.logits
        return logits.float().view(len(logits), -1, logits.shape[-1])

    def call(self, batch: Mapping[str, Tensor], **options: Any) -> Any:
        return self.model(**{name: value.to(self.model.device) for name, value in batch.items()}, **options)

    @torch.no_grad()
    def logits(self, windows: Sequence[Window]) -> list[np.ndarray]:
        """Each window's logits, by a plain transformers call."""
        rows = self.logits_of(self.call(self.collate(windows))).cpu().numpy()
        return [part[: max(len(window.ids), 1)] for part, window in zip(rows, windows, strict=True)]


def _positions(config: Any) -> int:
    """How many tokens a model has positions for. Those with relative positions state none, or -1."""
    stated = getattr(config, "max_position_embeddings", None) or 0
    return stated if stated > 0 else UNSTATED


def _conventions(
    file: str | Path | None, tokenizer: PreTrainedTokenizerBase | None, config: Any, given: Conventions | None = None
) -> Conventions:
    """The model's own, or those given. With neither, a window ends where the tokenizer would truncate."""
    if file and Path(file).is_file():
        return Conventions(**read_json(Path(file)))
    longest = min(tokenizer.model_max_length, _positions(config.get_text_config())) if tokenizer else UNSTATED
    return given or (Conventions(window=longest) if longest < UNSTATED else Conventions())
