"""A transformers model that generates its answer, and how a page and a question become its input."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers import AutoConfig, AutoProcessor, AutoTokenizer, PreTrainedModel
from transformers.models.auto import modeling_auto
from transformers.utils import is_torchvision_available

from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.models import loading

Inputs = dict[str, Tensor]  # the keyword arguments of `generate` for one page

DONUT = "<s_docvqa><s_question>{}</s_question><s_answer>"
GENERATING = re.compile(r"For(ConditionalGeneration|CausalLM|ImageTextToText)$|LMHeadModel$|^VisionEncoderDecoder")


def generates(name: str | Path, revision: str | None = None) -> bool:
    """Whether a folder or Hub name holds a generative model."""
    with _loading(name):
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    return any(map(GENERATING.search, config.architectures or ()))


def _reads_images(config: Any) -> bool:
    return config.model_type in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES


@contextmanager
def _loading(name: str | Path) -> Iterator[None]:
    loading.quiet_transformers()
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the Hub client, safetensors, pickle and tokenizers each raise their own
        raise InputError(f"Cannot load the model {name}: {error}") from error


def processor_class(config: Any) -> Any:
    """Qwen-VL's processor and others like it hold one for videos, which needs torchvision and serves no page."""
    kind = transformers.PROCESSOR_MAPPING.get(type(config), None)
    if kind is None or is_torchvision_available() or "video_processor" not in kind.get_attributes():
        return AutoProcessor
    parts = [name for name in kind.get_attributes() if name != "video_processor"]
    return type(kind.__name__, (kind,), {"get_attributes": classmethod(lambda _: parts)})


def usable_precision(saved: torch.dtype | None, device: torch.device) -> torch.dtype:
    """The precision that a model was saved in, unless the device would have to emulate it."""
    if device.type == "cuda":
        native = saved == torch.float16 or torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = saved == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported()
    return saved if saved and native else torch.float32


def page_as_text(document: Document) -> str:
    """The words, a line for each segment."""
    lines = groupby(zip(document.segments or [0] * len(document.words), document.words, strict=True), lambda p: p[0])
    return "\n".join(" ".join(word for _, word in line) for _, line in lines)


def text_prompt(document: Document) -> str:
    """What a language model is asked."""
    return f"{page_as_text(document)}\n\n{document.question}"


class GenerativeCheckpoint:
    """A model with its processor, or with its tokenizer if it is given the page's words."""

    def __init__(self, model: PreTrainedModel, processor: Any) -> None:
        self.model, self.processor = model, processor
        self.name, self.reads_images = model.name_or_path or type(model).__name__, hasattr(processor, "image_processor")
        self.tokenizer = getattr(processor, "tokenizer", processor)
        if _reads_images(model.config) and not self.reads_images:
            raise InputError(f"{self.name} reads images, so it needs its whole processor and not a tokenizer alone.")
        self.special: list[str] = [
            token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special
        ]

    @classmethod
    def load(
        cls, name: str | Path, device: torch.device, dtype: torch.dtype | None = None, revision: str | None = None
    ) -> "GenerativeCheckpoint":
        source = {"revision": revision, "trust_remote_code": False}
        with _loading(name):
            config = AutoConfig.from_pretrained(name, **source)
            of_text = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
            kind = getattr(transformers, "AutoModelForImageTextToText" if _reads_images(config) else of_text)
            dtype = dtype or usable_precision(config.dtype, device)
            model, loaded = kind.from_pretrained(
                name, dtype=dtype, weights_only=True, output_loading_info=True, **source
            )
            loading.check_missing(name, loaded["missing_keys"])
            processor = (processor_class(config) if _reads_images(config) else AutoTokenizer).from_pretrained(
                name, **source
            )
        return cls(model.to(device).eval(), processor)

    def inputs(self, document: Document) -> Inputs:
        """On the CPU, and in the model's precision."""
        found = self._with_image(document) if self.reads_images else self._with_words(document)
        tensors = {name: value for name, value in found.items() if isinstance(value, Tensor)}
        return {name: each.to(self.model.dtype) if each.is_floating_point() else each for name, each in tensors.items()}

    def room(self, inputs: Inputs) -> int | None:
        """How many tokens the model has positions for after a prompt. Those with relative positions state no limit."""
        config = self.model.config
        limit = getattr(config.get_text_config(decoder=True), "max_position_embeddings", None)
        prompt, lead = (inputs[name].shape[1] if name in inputs else 0 for name in ("input_ids", "decoder_input_ids"))
        if not limit or (config.is_encoder_decoder and prompt > limit):
            return limit and limit - prompt
        return limit - (lead + 1 if config.is_encoder_decoder else prompt)

    def _with_image(self, document: Document) -> Any:
        page, question, processor = document.picture(), str(document.question), self.processor
        if self.model.config.model_type == "vision-encoder-decoder":  # Donut, whose task is the start of its answer
            prompt = question if question.startswith("<s_") else DONUT.format(question)
            start = self.tokenizer(prompt, add_special_tokens=False, return_tensors="pt")["input_ids"]
            return {**processor(images=page, return_tensors="pt"), "decoder_input_ids": start}
        if not processor.chat_template:
            return processor(images=page, text=question, return_tensors="pt")
        for token in (token for token in self.special if token in question):
            raise InputError(f"The question holds {token}, which {self.name} keeps for its own use.")
        content = [{"type": "image", "image": page}, {"type": "text", "text": question}]
        return processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )

    def _with_words(self, document: Document) -> Inputs:
        """A printed `</s>` is text, so a page that holds such a token is tokenised apart from the template."""
        tokenizer, text = self.tokenizer, text_prompt(document).strip()
        if not tokenizer.chat_template:
            cue = "" if self.model.config.is_encoder_decoder else "\nAnswer:"
            ids = tokenizer(text + cue, split_special_tokens=True)["input_ids"]
        else:
            message = [{"role": "user", "content": text}]
            prompt = tokenizer.apply_chat_template(message, add_generation_prompt=True, tokenize=False)
            parts = prompt.rpartition(text) if any(token in text for token in self.special) else (prompt,)
            pieces = (tokenizer(p, add_special_tokens=False, split_special_tokens=p == text) for p in parts)
            ids = [token for piece in pieces for token in piece["input_ids"]]
        return {"input_ids": torch.tensor([ids]), "attention_mask": torch.ones(1, len(ids), dtype=torch.long)}
