"""Find metrics by name, among the built-in ones and in users' files."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import validate_call

from docxeval.common.errors import InputError
from docxeval.metrics.evidence import Evidence
from docxeval.metrics.table import INFO, NEEDS, Criterion, MetricInfo
from docxeval.settings.catalog import Need
from docxeval.settings.config import check_names
from docxeval.settings.plugins import load_file

Formula = Callable[[Evidence], np.ndarray]


@dataclass(frozen=True)
class Metric:
    info: MetricInfo
    formula: Formula
    needs: Sequence[Need] = ()


@validate_call
def metric(
    criterion: Criterion, better: Literal["high", "low"], needs: Sequence[Need] = ()
) -> Callable[[Formula], Metric]:
    """Mark a function in one of the `metric_files` as a metric. Its docstring is its line in the report."""
    return lambda formula: Metric(MetricInfo(criterion, better, (formula.__doc__ or "").strip()), formula, needs)


def _built_in(name: str, evidence: Evidence) -> np.ndarray:
    from docxeval.metrics import formulas  # SciPy takes a second to import, and planning a run needs only the names

    if family := INFO[name].family:
        return getattr(formulas, family)(evidence, int(name.removeprefix(f"{family}_")))
    return getattr(formulas, name)(evidence)


def resolve_metrics(names: Iterable[str], files: Iterable[Path] = ()) -> dict[str, Metric]:
    known = {name: Metric(info, partial(_built_in, name), NEEDS.get(name, ())) for name, info in INFO.items()}
    for path in files:
        own = {name: value for name, value in vars(load_file(path)).items() if isinstance(value, Metric)}
        if taken := sorted(own.keys() & known.keys()):
            raise InputError(f"{path} defines the metric {taken[0]}, but that name is taken. Rename it.")
        known |= own
    names = list(names)
    check_names("metric", names, known)
    return {name: known[name] for name in names}
