"""The speeds of a run's models on one device: timed here, or recorded on a machine that is not at hand."""

import gc
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from docxeval.common.errors import InputError
from docxeval.common.files import write_json
from docxeval.engine.network import Network, default_device
from docxeval.estimate.replica import base_size, replica, size_of
from docxeval.estimate.speed import Speed, compiling, measure, start_up_seconds
from docxeval.settings.config import ModelSettings, Precision, Settings
from docxeval.stages.devices import device_name

RECORDED = Path(__file__).with_name("recorded")
CONDITIONS = {"window", "image_size", "precision"}  # the settings under which a timing holds


@cache
def _speed(
    architecture: str,
    size: str,
    tokens: tuple[int, ...],
    image_size: int,
    batch_size: int,
    precision: Precision,
    batch_tokens: int | None,
    compiled: bool,
) -> Speed:
    gc.collect()  # the model timed before, which may fill the GPU
    network = Network(replica(architecture, json.loads(size), image_size), None, precision, batch_tokens)
    with compiling(at_once=compiled):
        return measure(network, tokens, image_size, batch_size)


def _key(model: ModelSettings) -> str:
    start = model.checkpoint or model.text_weights or model.size or next(iter(model.finetuned.values()), "")
    return f"{model.architecture} {start}"


class Timings(BaseModel):
    device: str
    on_gpu: bool
    start_up: float  # seconds of imports
    compiled: bool
    conditions: dict[str, Any]
    speeds: dict[str, Speed]
    note: str = ""  # what a reader of an estimate should know about them

    @classmethod
    def measure(cls, settings: Settings, tokens: Mapping[str, tuple[int, ...]], compiled: bool) -> Self:
        """On this machine, with windows of the given lengths for each model."""
        device, speeds = default_device(), {}
        batch_size = min(settings.training_of(dataset).batch_size for dataset in settings.datasets)
        for name, lengths in tokens.items():
            model = settings.model_settings[name]
            size = json.dumps(base_size(model) if (known := size_of(model)) is None else known)
            options = settings.image_size, batch_size, settings.precision, settings.batch_tokens, compiled
            speeds[_key(model)] = _speed(model.architecture, size, lengths, *options)
        return cls(
            device=device_name(device),
            on_gpu=device != "cpu",
            start_up=start_up_seconds(),
            compiled=compiled,
            conditions=settings.model_dump(include=CONDITIONS),
            speeds=speeds,
        )

    @classmethod
    def load(cls, name: str) -> Self:
        """From a file that `save` wrote, or by the name of one that comes with the package."""
        known = {path.stem: path for path in sorted(RECORDED.glob("*.json"))}
        if not (path := known.get(name.lower(), Path(name))).is_file():
            raise InputError(f"{name} is no file, and none of the recorded timings: {', '.join(known)}.")
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path} holds no timings. `docxeval estimate --record FILE` writes them.") from None

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())

    def of(self, settings: Settings, model: str) -> Speed:
        faults = [f"{name}={value}" for name, value in self.conditions.items() if getattr(settings, name) != value]
        if faults:
            raise InputError(f"The timings of the {self.device} hold only for {', '.join(faults)}.")
        if (key := _key(settings.model_settings[model])) not in self.speeds:
            raise InputError(f"The timings of the {self.device} lack {model}. They have: {', '.join(self.speeds)}.")
        return self.speeds[key]
