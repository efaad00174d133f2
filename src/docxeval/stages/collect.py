"""Gather the scores of the settings that are finished into one file."""

from pathlib import Path

from filelock import FileLock

from docxeval.analysis.study import join_scores
from docxeval.common.files import read_json
from docxeval.common.seeds import digest
from docxeval.recorded.scores import FURTHER, further_scores
from docxeval.stages.provenance import Provenance


def run(folders: list[Path], out: Path, recipes: dict[Path, str] | None = None) -> None:
    """`recipes` has a digest of the values that a folder must come from. One from earlier settings is not finished."""

    def is_finished(folder: Path) -> bool:
        made = Provenance.of(folder)
        outdated = made and recipes and folder in recipes and digest(made.values) != recipes[folder]
        return (folder / "setting.json").exists() and not outdated

    # Several datasets' jobs may write the one file. Looking inside the lock makes the last of them see everything.
    with FileLock(out.with_name(f".{out.name}.lock")):
        finished = list(filter(is_finished, folders))
        records = [read_json(folder / "setting.json") for folder in finished]
        usual = [folder / "scores.parquet" for folder in finished]
        for kind in FURTHER:
            if found := [own for path in usual if (own := further_scores(path, kind)).exists()]:
                join_scores(found, further_scores(out, kind), records)
            else:
                further_scores(out, kind).unlink(missing_ok=True)
        join_scores(usual, out, records)
