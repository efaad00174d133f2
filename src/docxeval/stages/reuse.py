"""Take over what a run of another preset, in the same `results_dir`, has already made from the same ingredients."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from docxeval.recorded.records import Records, read_records
from docxeval.stages.parts import FIRST_CONFIG
from docxeval.stages.plan import Setting
from docxeval.stages.provenance import Provenance

log = logging.getLogger(__name__)


def counterparts(root: Path, path: Path) -> Iterator[Path]:
    """The other runs' versions of a path in the run at `root`."""
    others = (other / path.relative_to(root) for other in sorted(root.parent.glob("*/")) if other != root)
    return (other for other in others if other.exists())


def records(setting: Setting, path: Path) -> Records:
    """Another run's part of this name. A name covers all that determines a part, but for the first config.json."""
    first = (setting.work / FIRST_CONFIG).read_bytes()
    for other in counterparts(setting.root, setting.work / FIRST_CONFIG):
        if other.read_bytes() == first and (found := read_records(other.parent / path.relative_to(setting.work))):
            return found
    return {}


def copied(root: Path, folder: Path, wanted: Provenance) -> bool:
    """Copy another run's folder that has the wanted provenance, and say whether there was one."""
    for other in counterparts(root, folder):
        if Provenance.of(other) == wanted:
            log.info("%s was made in the same way, so it is copied", other)
            shutil.copytree(other, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
            return True
    return False
