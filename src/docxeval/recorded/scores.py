"""The long table of scores: one row per document, target, method and metric."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from docxeval.recorded.page import Target

FURTHER = ("authors", "context")  # the kinds of scores that have a file of their own

_NAME = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    {
        "dataset": _NAME,
        "model": _NAME,
        "method": _NAME,
        "document": _NAME,
        "target": pa.int32(),
        "metric": _NAME,
        "value": pa.float64(),
        "weight": pa.float32(),
        "correct": pa.bool_(),
    }
)
SEED = pa.field("seed", pa.int64())  # a further column, in a run that is repeated with several `seeds`


def further_scores(usual: Path, kind: str) -> Path:
    """The file of another kind of scores, beside the usual one."""
    return usual.with_stem(f"{usual.stem}_{kind}")


def score_table(
    dataset: str, model: str, document: str, targets: Sequence[Target], values: Mapping[str, Mapping[str, np.ndarray]]
) -> pa.Table:
    """Rows for one document, from each method's (K,) values of each metric."""
    cube = np.array([list(by_metric.values()) for by_metric in values.values()])
    if not cube.size:
        return SCHEMA.empty_table()
    method, metric, target = np.indices(cube.shape, np.int32).reshape(3, -1)
    names = pa.DictionaryArray.from_arrays
    columns = {
        "dataset": names(0 * target, [dataset]),
        "model": names(0 * target, [model]),
        "method": names(method, list(values)),
        "document": names(0 * target, [document]),
        "target": target,
        "metric": names(metric, list(next(iter(values.values())))),
        "value": cube.ravel(),
        "weight": np.array([each.weight for each in targets], np.float32)[target],
        "correct": pa.array([each.correct for each in targets], pa.bool_()).take(target),
    }
    return pa.table(columns, SCHEMA)
