"""The documents of one dataset that a run keeps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from docxeval.documents import generated, planted
from docxeval.documents.datasets.entry import SPLITS, Entry, reading
from docxeval.documents.datasets.formats import list_entries
from docxeval.documents.datasets.splits import LEFT_OUT, Plan, Sampling, plan
from docxeval.settings.config import Section, Settings, Task

GENERATED = ("generated", *planted.KINDS)  # formats that need no files


class Selection(Section):
    """A dataset, and the settings that choose and split its documents."""

    task: Task
    format: str
    path: Path | None  # None for generated pages
    sampling: Sampling

    @classmethod
    def of(cls, settings: Settings, dataset: str) -> "Selection":
        own = settings.dataset_settings[dataset]
        sampling = Sampling(
            seed=settings.seed, **own.model_dump(include={"validation_share", "test_share", "max_documents"})
        )
        path = None if own.format in GENERATED else settings.dataset_path(dataset)
        return cls(task=own.task, format=own.format, path=path, sampling=sampling)

    @cached_property
    def plan(self) -> Plan:
        with reading(self.path or "the generated pages"):
            return plan(self._listed(), self.sampling)

    def entries(self) -> Iterator[Entry]:
        """The kept entries with their final splits. The source is listed a second time, so that none is held."""
        for entry, split in zip(self._listed(), self.plan.splits, strict=True):
            if split != LEFT_OUT:
                yield replace(entry, split=SPLITS[split])

    def _listed(self) -> Iterator[Entry]:
        return iter(self._generated) if self.path is None else list_entries(self.path, self.format)

    @cached_property
    def _generated(self) -> list[Entry]:
        generate, kind = (
            (planted.generate, self.format) if self.format in planted.KINDS else (generated.generate, self.task)
        )
        return [
            Entry(document.id, split, document.id, partial(replace, document))
            for split, count in self.sampling.max_documents.items()
            for document in generate(kind, split, count, self.sampling.seed)
        ]
