"""Who runs a generative model, and the one that does so with transformers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Prefix
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from docxeval.backends.tiles import TileCache
from docxeval.common.errors import InputError
from docxeval.documents.document import Document
from docxeval.models.generative import GenerativeCheckpoint, Inputs
from docxeval.models.loading import takes
from docxeval.targets.generated import Answer, ValueSpec
from docxeval.targets.values import Value

log = logging.getLogger(__name__)

MAX_TOKENS = 256  # that are generated for one answer
Pages = Sequence[Callable[[], Document]]  # each is made when it is needed, since a scan can take 100 MB
# The inputs with an entry for each token of the prompt, and that entry for a token of the answer.
PER_TOKEN = {"attention_mask": 1, "mm_token_type_ids": 0}


class Generator(ABC):
    name: str
    reads_images: bool
    precision: str | None = None
    batch_size = 1
    scale = "log-probability"  # of `scores`
    decisive = 1.0  # a drop of this size usually changes the answer
    how_run: dict[str, Any]

    @abstractmethod
    def answer(self, document: Document) -> Answer:
        """The likeliest token at each step."""

    @abstractmethod
    def scores(self, pages: Pages, targets: Sequence[ValueSpec]) -> np.ndarray:
        """(M, K) for the values of one answer."""

    @abstractmethod
    def yes(self, document: Document) -> float | None:
        """The probability of a yes against a no. None where the model gives neither, or follows no instructions."""

    @abstractmethod
    def reworded(self, answer: Answer, value: Value, text: str) -> tuple[Answer, list[int]]:
        """The answer as far as a value, with another text in its place, and that text's tokens."""


class LocalGenerator(Generator):
    """A value's score is the sum of its tokens' log-probabilities, each after the answer's earlier tokens."""

    def __init__(self, checkpoint: GenerativeCheckpoint, max_tokens: int = MAX_TOKENS) -> None:
        self.checkpoint, self.model, self.tokenizer = checkpoint, checkpoint.model, checkpoint.tokenizer
        self.name, self.reads_images, self.max_tokens = checkpoint.name, checkpoint.reads_images, max_tokens
        self.precision, self.tiles = str(self.model.dtype).removeprefix("torch."), TileCache.of(self.model)
        self.batch_size = 16 if self.model.device.type == "cuda" else 1 if self.reads_images else 4
        self.how_run = {"backend": "generative", "max_tokens": max_tokens}
        stops = self.model.generation_config.eos_token_id
        self.stops = [stop for stop in [*np.ravel(stops).tolist(), self.tokenizer.eos_token_id] if stop is not None]

    @contextmanager
    def _running(self) -> Iterator[None]:
        """A model that the user holds is left as it was."""
        training = [module for module in self.model.modules() if module.training]
        self.model.eval()
        try:
            with torch.no_grad(), self.tiles.inside(self.model) if self.tiles else nullcontext():
                yield
        finally:
            for module in training:
                module.training = True

    def _generate(self, batch: Inputs, count: int, **options: Any) -> Any:
        greedy = {"do_sample": False, "num_beams": 1, "eos_token_id": self.stops or None, "max_new_tokens": count}
        return self.model.generate(**batch, **greedy, output_logits=True, return_dict_in_generate=True, **options)

    def answer(self, document: Document) -> Answer:
        inputs = self.checkpoint.inputs(document)
        if (room := self.checkpoint.room(inputs)) is not None and room < 1:
            raise InputError(f"{document.id} and the question are {1 - room} tokens too long for {self.name}.")
        with self._running():
            output = self._generate(self._joined([inputs]), min(self.max_tokens, room or self.max_tokens))
        ids = output.sequences[0, -len(output.logits) :].tolist()
        return self._spelled(ids, cut=ids[-1] not in self.stops)

    def yes(self, document: Document) -> float | None:
        if not self.checkpoint.processor.chat_template:
            return None
        with self._running():
            logits = self._generate(self._joined([self.checkpoint.inputs(document)]), 1).logits[0][0]
        chances, tokens = logits.float().softmax(-1).topk(10)
        said = np.array([self.tokenizer.decode([token]).strip().casefold() for token in tokens.tolist()])
        yes, no = (float(chances.cpu().numpy()[said == word].sum()) for word in ("yes", "no"))
        return yes / (yes + no) if yes + no > 0.5 else None

    def _spelled(self, ids: list[int], cut: bool = False) -> Answer:
        """Tags such as Donut's are kept, since they name the fields."""
        unprinted = {*self.stops, self.tokenizer.pad_token_id, self.tokenizer.bos_token_id}
        starts = [[token for token in ids[: i + 1] if token not in unprinted] for i in range(len(ids))]
        texts = [self.tokenizer.decode(start, clean_up_tokenization_spaces=False) for start in starts]
        ends = np.maximum.accumulate([Prefix.similarity(text, texts[-1]) for text in texts])
        return Answer(texts[-1], tuple(ids), tuple(ends.tolist()), cut)

    def reworded(self, answer: Answer, value: Value, text: str) -> tuple[Answer, list[int]]:
        before = answer.text[: value.start]
        silent = answer.ends.count(0) if before else 0  # such as a decoder's first token, which prints nothing
        ids = self.tokenizer(before + text, add_special_tokens=False)["input_ids"]
        ids = [token for token in answer.ids[:silent] if token in self.tokenizer.all_special_ids] + ids
        if value.text.startswith(text) and text != value.text:  # "9" is only another answer than "9.50" if it ends
            ids += answer.ids[answer.tokens(value)[-1] + 1 :][:1]
        other = self._spelled(ids)
        start = Prefix.similarity(other.text, before)
        return other, other.tokens(Value(value.label, text, start, len(other.text) + 1))

    def scores(self, pages: Pages, targets: Sequence[ValueSpec]) -> np.ndarray:
        ids = list(targets[0].answer.ids[: max(target.tokens[-1] for target in targets) + 1])
        rows: list[np.ndarray] = []
        while batch := pages[len(rows) : len(rows) + self.batch_size]:
            with ThreadPoolExecutor(torch.get_num_threads() if self.reads_images else 1) as threads:
                inputs = list(threads.map(lambda page: self.checkpoint.inputs(page()), batch))
            try:
                with self._running():
                    rows += list(self._log_probabilities(inputs, ids).cpu().numpy())
            except torch.OutOfMemoryError:
                if self.batch_size == 1:
                    raise
                self.batch_size //= 2
                log.warning("out of memory; going on with batches of %d pages", self.batch_size)
        scores = np.array([[row[target.tokens].sum(dtype=float) for target in targets] for row in rows])
        if not np.isfinite(scores).all():
            raise InputError(f"{self.name} gives probabilities that are not finite in {self.precision}.")
        return scores

    def _joined(self, inputs: list[Inputs]) -> Inputs:
        """One batch on the model's device. Copies of an image give inputs of one size, so only words are padded."""
        side = "right" if self.model.config.is_encoder_decoder else "left"
        batch = {}
        for name in inputs[0]:
            own = [each[name].to(self.model.device) for each in inputs]
            batch[name] = torch.cat(own) if self.reads_images else pad_sequence([row[0] for row in own], True, 0, side)
        return batch

    def _log_probabilities(self, inputs: list[Inputs], ids: list[int]) -> Tensor:
        """(batch, tokens). One pass serves a plain decoder. `generate` knows what other models need at each step."""
        batch, answer = self._joined(inputs), torch.tensor(ids, device=self.model.device).expand(len(inputs), -1)
        shape = batch["input_ids"].shape if "input_ids" in batch else None
        per_token = {name for name, each in batch.items() if shape and each.shape[:2] == shape} - {"input_ids"}
        plain = takes(self.model, "logits_to_keep") and takes(self.model, "position_ids")
        if plain and not self.model.config.is_encoder_decoder and per_token <= PER_TOKEN.keys():
            steps: Sequence[Tensor] = self._at_once(batch, answer, per_token).unbind(1)
        else:
            steps = self._step_by_step(batch, ids)
        chosen = [step.float().log_softmax(-1)[:, token] for step, token in zip(steps, ids, strict=True)]
        return torch.stack(chosen, 1)

    def _at_once(self, batch: Inputs, answer: Tensor, per_token: set[str]) -> Tensor:
        fed = answer[:, :-1]
        longer = {name: torch.full_like(fed, PER_TOKEN[name]) for name in per_token} | {"input_ids": fed}
        batch = batch | {name: torch.cat([batch[name], more.to(batch[name].dtype)], 1) for name, more in longer.items()}
        if not self.reads_images:
            batch["position_ids"] = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
        return self.model(**batch, logits_to_keep=answer.shape[1], use_cache=False).logits

    def _step_by_step(self, batch: Inputs, ids: list[int]) -> Sequence[Tensor]:
        wanted = iter(ids)

        def force(_: Tensor, scores: Tensor) -> Tensor:
            forced = torch.full_like(scores, -torch.inf)
            forced[:, next(wanted, ids[-1])] = 0
            return forced

        return self._generate(batch, len(ids), logits_processor=[force]).logits
