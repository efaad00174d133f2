"""The metrics that `evaluate` is asked for: by name, as `file.py:function`, or as functions."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.metrics.registry import Formula, Metric, metric, resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.settings.plugins import load_file

log = logging.getLogger(__name__)

Metrics = str | Metric | Formula | Sequence[str | Metric | Formula] | None


def open_metrics(asked: Iterable[str | Metric | Formula], files: Sequence[Path]) -> dict[str, Metric]:
    """By name, which for a function is its own."""
    chosen: dict[str, Metric] = {}
    for each in dict.fromkeys(asked):
        if isinstance(each, str) and ":" not in each:
            chosen |= resolve_metrics([each], files)
            continue
        found = _from_file(each) if isinstance(each, str) else each
        function = found.formula if isinstance(found, Metric) else found
        if not callable(function):
            raise InputError(f"A metric is a name, file.py:function or a function, and {each!r} is none of these.")
        name = getattr(function, "__name__", type(function).__name__)
        if name in INFO or name in chosen:
            raise InputError(f"Two metrics are called {name}. Rename your function.")
        if not isinstance(found, Metric):
            log.warning('docxeval: A higher %s counts as better. If not, mark it with @metric(..., "low").', name)
            found = metric("faithfulness", better="high")(function)
        chosen[name] = found
    return chosen


def _from_file(reference: str) -> Metric | Formula:
    path, _, name = reference.rpartition(":")
    if (found := getattr(load_file(Path(path)), name, None)) is None:
        raise InputError(f"{path} defines no metric {name}.")
    return found
