"""Gather the scores of the settings that are finished into one file."""

from pathlib import Path

from filelock import FileLock

from docxeval.analysis.study import join_scores


def run(folders: list[Path], out: Path) -> None:
    # Several datasets' jobs may write the one file. Looking inside the lock makes the last of them see everything.
    with FileLock(out.with_name(f".{out.name}.lock")):
        join_scores([folder / "scores.parquet" for folder in folders if (folder / "setting.json").exists()], out)
