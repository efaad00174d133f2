"""The targets of the analyses by label: a sample of each label's words from all of a page's windows.

They are explained by the featured methods, and not scored. Each document has one file, beside the parts.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from docxeval.analysis.pages import featured
from docxeval.engine.game import Game
from docxeval.evaluation.recorder import Recorder, page_keys
from docxeval.recorded.records import read_records, write_records
from docxeval.settings.config import ProbeSettings
from docxeval.settings.plugins import MethodSpec
from docxeval.stages.parts import label_file, window_records

NAME = "the targets for each label"
NO_NOISE = 0, 1.0


def _featured(methods: Mapping[str, MethodSpec]) -> dict[str, MethodSpec]:
    return {name: methods[name] for name in featured(methods)}


def explain(part: Path, count: int, methods: Mapping[str, MethodSpec], play: Callable[[], list[Game]]) -> None:
    """`play` makes the games, and is called only if something is not recorded yet."""
    path, games = part.parents[1] / label_file(part.name, count), cache(play)
    records = read_records(path)
    known = len(records)
    if "windows" not in records:
        records["windows"] = {"count": np.array(len(games()))}
    for number, own in enumerate(window_records(records)):
        Recorder(partial(lambda number: games()[number], number), NO_NOISE, own).runnable(_featured(methods))
        records |= {f"{number} {key}": entry for key, entry in own.items()}
    if len(records) > known:
        write_records(path, records)


def manifest(parts: list[str], methods: Mapping[str, MethodSpec], probes: ProbeSettings, count: int) -> dict[str, Any]:
    """What `parts.read_label_pages` needs."""
    return {
        "files": [label_file(name, count) for name in parts],
        "keys": page_keys(_featured(methods), NO_NOISE, probes),
    }
