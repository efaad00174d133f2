"""Setting folders: all that analysis and reports need of one dataset and model, with no model or data beside it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from docxeval.common import files
from docxeval.common.errors import InputError
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.recorded.scores import SCHEMA, SEED
from docxeval.settings import catalog
from docxeval.settings.config import Name
from docxeval.settings.presets import load

ALL_LABELS = ""  # the label of a row that pools a setting's targets
CORRECTED, AUTHORS, CONTEXT = "corrected", "authors", "context"  # the ways in which a setting may have been scored
SCORES = {CORRECTED: "scores.parquet", AUTHORS: "scores_authors.parquet", CONTEXT: "scores_context.parquet"}


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    try:
        with pq.ParquetFile(path) as source:
            seeded = SEED.name in source.schema_arrow.names
            yield from source.iter_batches(batch_size=1 << 20, columns=SCHEMA.names + [SEED.name] * seeded)
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"{path} cannot be read ({error}). Copy or make it again.") from error


def join_scores(sources: Sequence[Path], out: Path, records: Iterable[Mapping[str, Any]]) -> None:
    """Write several files of scores as one, a batch at a time.

    The users' own among the `metrics` of the `records` are described in the file, and pandas reads that as `attrs`.
    """
    own = {name: info for record in records for name, info in record["metrics"].items() if name not in INFO}
    seeded = any(SEED.name in batch.schema.names for source in sources for batch in islice(_batches(source), 1))
    schema = SCHEMA.append(SEED) if seeded else SCHEMA
    schema = schema.with_metadata({"PANDAS_ATTRS": json.dumps({"metrics": own})}) if own else schema
    with files.atomic(out) as scratch, pq.ParquetWriter(scratch, schema, compression="zstd") as writer:
        for source in sources:
            for batch in _batches(source):
                if seeded and SEED.name not in batch.schema.names:
                    batch = batch.append_column(SEED, pa.nulls(len(batch), SEED.type))
                writer.write_batch(batch.select(schema.names).cast(schema))


def without_quotes(notes: Sequence[str]) -> list[str]:
    """A dataset's notes, with a count in place of those on unreadable documents, whose errors may quote a page."""
    kept = [note for note in notes if not re.match(r".* is left out\. ", note, re.DOTALL)]
    count = len(notes) - len(kept)
    return [*kept, f"Unreadable documents that were left out: {count}."] if count else kept


@cache
def _text_donors() -> set[str | None]:
    return {model.text_weights for model in load("paper").model_settings.values()}


@dataclass(frozen=True)
class StoredSetting:
    """One dataset and model."""

    folder: Path
    record: dict[str, Any]  # setting.json

    @classmethod
    def open(cls, folder: Path, documents: bool = True) -> "StoredSetting":
        record = files.read_json(folder / "setting.json")
        try:
            TypeAdapter(list[Name]).validate_python([record.get("dataset"), record.get("model")])
        except ValidationError:
            raise InputError(f"{folder / 'setting.json'} does not name a dataset and a model.") from None
        if not documents:
            record["data"]["notes"] = without_quotes(record["data"]["notes"])
        return cls(folder, record)

    @property
    def key(self) -> tuple[str, str]:
        return self.record["dataset"], self.record["model"]

    @property
    def at_chance(self) -> bool:
        """Whether the model scores no better than a guess, and so has nothing to explain."""
        return bool(self.record["test_score"] <= self.record["chance_score"])

    def pretrained(self, modality: str) -> bool:
        """Whether the weights that read a modality came from a checkpoint, and did not start at random."""
        checkpoint = self.record["checkpoint"]
        text_only = self.record.get("text_only", checkpoint in _text_donors())  # release 0.1.0 did not record it
        return checkpoint is not None and (not text_only or modality in ("text", "position"))

    def has(self, protocol: str) -> bool:
        return (self.folder / SCORES[protocol]).exists()

    def scores(self, protocol: str = CORRECTED) -> Iterator[pd.DataFrame]:
        return (batch.to_pandas() for batch in _batches(self.folder / SCORES[protocol]))

    def gallery(self) -> list[Path]:
        """The viewer's data for each document shown; a scan lies beside it, as .jpg."""
        return sorted(self.folder.glob("gallery/*.json"))


class Study:
    """Settings that are reported together, wherever they were run. Without `documents`, no page's words are read."""

    def __init__(self, folders: Iterable[Path], documents: bool = True) -> None:
        self.documents = documents
        found: dict[tuple[str, str], StoredSetting] = {}
        self.metrics: dict[str, MetricInfo] = {}
        for setting in (StoredSetting.open(folder, documents) for folder in folders):
            if (other := found.setdefault(setting.key, setting)) is not setting:
                raise InputError(
                    f"{' with '.join(setting.key)} is in both {other.folder} and {setting.folder}. Pass only one."
                )
            for name, fields in setting.record["metrics"].items():
                if self.metrics.setdefault(name, MetricInfo(**fields)).better != fields["better"]:
                    raise InputError(f"{setting.folder} and another setting disagree on which way {name} is better.")
        # Sorted, so that the order in which folders are named changes nothing.
        self.settings = [found[key] for key in sorted(found)]
        self.methods = {  # what the users' own are called
            name: catalog.MethodInfo(**fields)
            for setting in self.settings
            for name, fields in setting.record.get("methods", {}).items()
        }

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(setting.key[0] for setting in self.settings))

    def of(self, dataset: str) -> "Study":
        return Study((setting.folder for setting in self.settings if setting.key[0] == dataset), self.documents)

    def table(self, name: str) -> pd.DataFrame:
        """A table of every setting that has it, stacked. It has no columns if none does."""
        frames = [
            pd.read_parquet(path).assign(**{key: setting.record[key] for key in ("dataset", "model", "task")})
            for setting in self.settings
            if (path := setting.folder / f"{name}.parquet").exists()
            and (self.documents or not name.startswith("words"))
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def missing(self) -> list[str]:
        """The optional analyses that failed while the settings were run."""
        return [f"{name} ({' / '.join(s.key)})" for s in self.settings for name in s.record.get("missing", ())]

    def differences(self) -> pd.DataFrame:
        """The values that were not the same in every setting, and where each was used."""
        values = [_flatten({"preset": s.record["preset"], **s.record["values"]}) for s in self.settings]
        rows = [
            (name, str(own.get(name, "not set")), " / ".join(setting.key))
            for name in sorted({name for own in values for name in own})
            if len({str(own.get(name)) for own in values}) > 1
            for setting, own in zip(self.settings, values, strict=True)
        ]
        table = pd.DataFrame(rows, columns=["name", "value", "settings"])
        return table.groupby(["name", "value"], as_index=False).agg(", ".join)


def _flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = ", ".join(map(str, value)) if isinstance(value, list) else value
    return flat


def find_settings(places: Sequence[Path]) -> list[Path]:
    """The finished setting folders at or under some folders."""
    folders = []
    for place in places:
        here = [
            path.parent for path in sorted(place.rglob("setting.json")) if path.with_name("scores.parquet").exists()
        ]
        if not here:
            raise InputError(f"{place} holds no finished setting. Name a run's folder, or one under its settings/.")
        folders += here
    return list(dict.fromkeys(folder.resolve() for folder in folders))
