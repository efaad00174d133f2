"""Fine-tuning with early stopping, which resumes where it was interrupted."""

import logging
import math
import pickle
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

from docxeval.common.errors import InputError
from docxeval.common.files import atomic
from docxeval.common.seeds import generator
from docxeval.documents.document import Document
from docxeval.models.checkpoint import Checkpoint
from docxeval.models.tasks import IGNORED, Tally, score
from docxeval.models.windows import Window
from docxeval.settings.config import TrainingSettings

log = logging.getLogger(__name__)

SAVE_EVERY = 120  # seconds


class Examples(Dataset):
    """Training windows, tokenised on demand so that memory stays flat."""

    def __init__(self, checkpoint: Checkpoint, documents: Sequence[Document]) -> None:
        self.checkpoint, self.documents = checkpoint, documents
        if checkpoint.task.name == "cls":
            self.places = [(i, 0) for i in range(len(documents))]
        else:  # a question whose answer is not on the page, or a page with no words, teaches nothing
            taught = ((i, document) for i, document in enumerate(documents) if document.tags or document.answer_span)
            self.places = [(i, j) for i, document in taught for j in range(len(checkpoint.windows(document)))]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Window:
        document, window = self.places[index]
        return self.checkpoint.windows(self.documents[document])[window]

    def collate(self, windows: list[Window]) -> dict[str, Tensor]:
        batch, truths = self.checkpoint.collate(windows), [self.checkpoint.task.truth(window) for window in windows]
        for name in truths[0]:
            rows = [torch.as_tensor(truth[name]) for truth in truths]
            batch[name] = pad_sequence(rows, True, IGNORED) if rows[0].dim() else torch.stack(rows)
        return batch

    def loader(self, batches: list[list[int]], workers: int) -> DataLoader:
        """Workers are forked, since any other way to start them pickles the model and every document for each."""
        context = "fork" if workers else None
        return DataLoader(
            self, batch_sampler=batches, collate_fn=self.collate, num_workers=workers, multiprocessing_context=context
        )


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware multiplies it natively; emulation would be slower than float32."""
    on_gpu = device.type == "cuda"
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def task_score(checkpoint: Checkpoint, documents: Sequence[Document]) -> float:
    """Accuracy, entity F1 or ANLS over whole documents."""
    task, tallies = checkpoint.task, list[Tally]()
    checkpoint.model.eval()
    remaining = iter(tqdm(documents, "scoring", leave=False, disable=None))
    while pages := [checkpoint.windows(document) for document in islice(remaining, 8)]:
        windows = [window for page in pages for window in page]
        logits = (rows for i in range(0, len(windows), 16) for rows in checkpoint.logits(windows[i : i + 16]))
        tallies += [task.tally(page[0].document, task.predict(page, list(islice(logits, len(page))))) for page in pages]
    return float(score(tallies))


def chance_score(checkpoint: Checkpoint, test: Sequence[Document], seed: int) -> float:
    """The score of guesses that know only how common each label is among these documents."""
    task, rng, sample = checkpoint.task, generator(seed, "chance"), list(islice(test, 1000))
    return float(score(task.tally(document, task.guess(document, rng, sample)) for document in sample))


def train_step(model: Any, optimiser: torch.optim.Optimizer, batch: dict[str, Tensor], pieces: int) -> None:
    """One update, from a batch that is run in several pieces where memory is short."""
    optimiser.zero_grad()
    counted = batch["labels" if "labels" in batch else "start_positions"] != IGNORED
    total = max(int(counted.sum()), 1)
    for rows in torch.arange(len(counted)).chunk(pieces):
        if count := int(counted[rows].sum()):
            with mixed_precision(model.device):
                loss = model(**{name: value[rows].to(model.device) for name, value in batch.items()}).loss
            (loss * count / total).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimiser.step()


def fine_tune(
    checkpoint: Checkpoint,
    train: Sequence[Document],
    validation: Sequence[Document],
    settings: TrainingSettings,
    seed: int,
    progress: Path,
    workers: int = 0,
) -> list[float]:
    """Leave the model at its best epoch, and return each epoch's validation score. `progress` is for resuming."""
    model, examples = checkpoint.model, Examples(checkpoint, train)
    if not len(examples):
        raise InputError("No training document has tags, or an answer that was found among its words.")
    steps = math.ceil(len(examples) / settings.batch_size)
    kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
    optimiser = kind(model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
    schedule = get_cosine_schedule_with_warmup(optimiser, settings.warmup_steps, steps * settings.epochs)
    stateful = {"model": model, "optimiser": optimiser, "schedule": schedule}
    scores: list[float] = []
    best: dict[str, Tensor] = {}
    if progress.exists():
        try:
            saved = torch.load(progress, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
            log.warning("%s is damaged; training starts again", progress)
        else:
            for name, part in stateful.items():
                part.load_state_dict(saved[name])
            scores, best = saved["scores"], saved["best"]
            log.info("resuming at step %d", schedule.last_epoch)

    saved_at, pieces = time.monotonic(), 1
    while len(scores) < settings.epochs and (not scores or len(scores) - 1 - np.argmax(scores) < settings.patience):
        epoch = len(scores)
        order = generator(seed, "order", epoch).permutation(len(examples)).tolist()
        batches = [order[i : i + settings.batch_size] for i in range(0, len(order), settings.batch_size)]
        left = batches[schedule.last_epoch - epoch * steps :]
        loader = examples.loader(left, workers)
        model.train()
        for batch in tqdm(loader, f"epoch {epoch + 1}", leave=False, disable=None):
            # Dropout depends on the step alone, so that a resumed run ends with the same weights.
            torch.manual_seed(int(generator(seed, "dropout", schedule.last_epoch).integers(2**63)))
            while True:
                try:
                    train_step(model, optimiser, batch, pieces)
                    break
                except torch.OutOfMemoryError:
                    if pieces >= settings.batch_size:
                        raise
                    pieces *= 2
            schedule.step()
            if time.monotonic() - saved_at > SAVE_EVERY:
                state = {name: part.state_dict() for name, part in stateful.items()}
                with atomic(progress) as scratch:
                    torch.save(state | {"scores": scores, "best": best}, scratch)
                saved_at = time.monotonic()
        scores.append(task_score(checkpoint, validation))
        log.info("epoch %d: validation %s %.3f", epoch + 1, checkpoint.task.score_name, scores[-1])
        if np.argmax(scores) == epoch:
            best = {name: value.to("cpu", copy=True) for name, value in model.state_dict().items()}
    model.load_state_dict(best)
    model.zero_grad()
    return scores
