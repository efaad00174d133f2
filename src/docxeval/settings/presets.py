"""Resolve a run's settings from workflow_config.yaml, a preset and the user's own values."""

from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import ValidationError

from docxeval.common.errors import InputError
from docxeval.common.files import WORKFLOW
from docxeval.settings.config import Settings, check_names


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge and everything else replaces, as in Snakemake."""
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both else value
    return merged


def _with_nulls(value: Any) -> Any:
    """Snakemake's `--config` has no null, and passes the word on as text."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(each) for key, each in value.items()}
    return None if value in ("null", "None", "~") else value


def _defaults() -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW / "workflow_config.yaml").read_bytes())


def stated_preset() -> str | None:
    """The preset that workflow_config.yaml names, if it has been edited to name one."""
    return _defaults()["preset"]


def load(preset: str, changes: Mapping[str, Any] | None = None) -> Settings:
    """Lay the preset over `paper`, and the user's changes over both."""
    own = merge(_defaults(), _with_nulls(changes or {}))
    presets = own.pop("presets")
    check_names("preset", [preset], presets)
    values = merge(merge(presets["paper"], presets[preset]), own) | {"preset": preset}
    check_names("setting", values, Settings.model_fields)
    try:
        settings = Settings.model_validate(values)
        check_names("dataset", [*settings.datasets, *settings.dataset_training], settings.dataset_settings)
        check_names("model", settings.models, settings.model_settings)
        for dataset in settings.dataset_training:
            settings.training_of(dataset)
    except ValidationError as error:
        faults = "\n".join(f"  {'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"These settings are wrong; see Settings in the manual.\n{faults}") from None
    return settings
