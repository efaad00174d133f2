"""What can still be told about an output without provenance, as release 0.1.0 left them all."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic_core import to_jsonable_python

from docxeval.common.errors import InputError
from docxeval.common.files import read_json
from docxeval.documents.datasets.entry import SPLITS
from docxeval.stages.fingerprint import Source
from docxeval.stages.parts import changed_config
from docxeval.stages.plan import Plan
from docxeval.stages.provenance import Provenance, Recipe
from docxeval.stages.recipes import DATA, MODEL

SECOND = 10**9


def changes(plan: Plan, rule: str, wanted: Recipe, dataset: str = "", model: str = "", shard: str = "") -> list[str]:
    """What has changed since the output was made. If its files have not, it gets their hash as its provenance."""
    if rule == "finetune" and (wanted.output / "config.json").exists():
        changed_config(wanted.output, wanted.output.parent)  # notes the one that its parts were made with
    if rule in ("finetune", "evaluate", "summarise"):
        changed = _changed_values(plan, dataset, model)
        if changed := [name for name in changed if rule != "finetune" or name in ("seed", "window", "image_size")]:
            return changed
    name = {"prepare": DATA, "finetune": MODEL}.get(rule, "")
    if (source := wanted.sources.get(name)) and source.files():
        output = wanted.output
        if not (_same_data(plan, dataset, source, output) if name == DATA else _same_model(source, output)):
            return [name]
        Provenance(contents={name: source.content()}).save(output)
    return []


def _changed_values(plan: Plan, dataset: str, model: str) -> list[str]:
    """Against the few values that a setting folder states."""
    if not (path := plan.setting(dataset, model).folder / "setting.json").exists() or Provenance.of(path.parent):
        return []
    before, now = read_json(path)["values"], to_jsonable_python(plan.result_values)
    changed = [name for name in now if name in before and not _agree(before[name], now[name])]
    return changed + ["findings"] * (bool(plan.settings.findings) and not path.with_name("findings.parquet").exists())


def _agree(before: Any, now: Any) -> bool:
    """Whatever the order of names, and apart from options that only one release has."""
    if isinstance(before, dict) and isinstance(now, dict):
        return all(_agree(before[name], now[name]) for name in before.keys() & now.keys())
    if isinstance(before, list) and isinstance(now, list):
        return sorted(map(str, before)) == sorted(map(str, now))
    return bool(before == now)


def _same_model(source: Source, finetuned: Path) -> bool:
    """By dates, since the starting weights were not kept. A copied run has only the times of modification."""
    if not (record := finetuned / "training.json").exists():
        return False
    made, folder, files = record.stat(), source.path.stat(), [path.stat() for path in source.files()]
    if made.st_ctime_ns - made.st_mtime_ns > SECOND:
        return all(file.st_mtime_ns < made.st_mtime_ns for file in files)
    moved_in = [folder] if folder.st_ctime_ns != folder.st_mtime_ns else []  # a new file in it changes both
    return all(file.st_ctime_ns < made.st_mtime_ns for file in files + moved_in)


def _same_data(plan: Plan, dataset: str, source: Source, folder: Path) -> bool:
    """If anything has been touched, the dataset is prepared once more, aside, and compared."""
    if not (summary := folder / "summary.json").exists():
        return False
    files, made = source.files(), summary.stat().st_mtime_ns
    parents = {file.parent for file in files}
    above = {other for parent in parents for other in parent.parents if other.is_relative_to(source.path)}
    if all(path.stat().st_ctime_ns < made for path in (*files, *parents, *above)):
        return True

    from docxeval.documents.prepared import Prepared  # these are slow to import, and seldom needed
    from docxeval.stages import prepare

    print(f"Comparing the files in {source.path} with {folder}, which has no record of them.", file=sys.stderr)
    with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        try:
            prepare.run(Path(scratch), plan.selection(dataset), plan.settings.image_size, plan.ocr(dataset))
        except InputError:
            return False
        splits = [(Prepared(folder).split(name), Prepared(scratch).split(name)) for name in SPLITS]
        return all(
            len(old) == len(new) and all(one == other for one, other in zip(old, new, strict=True))
            for old, new in splits
        )
