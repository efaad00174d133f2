"""Everything recorded about one document, as named arrays, and the Page that they add up to."""

import json
import logging
import zipfile
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from docxeval.common.files import FORMAT, atomic, check_format
from docxeval.recorded.page import Check, Groups, Page, Target, Verdict

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]
Records = dict[str, Arrays]  # by a key made of everything that determines the entry


def pack(content: Any) -> Arrays:
    """JSON-ready content as an entry."""
    return {"json": np.frombuffer(json.dumps(content).encode(), np.uint8)}


def unpack(entry: Arrays) -> Any:
    return json.loads(entry["json"].tobytes())


def read_records(path: Path) -> Records:
    """What a part file holds. A missing or damaged one holds nothing, so that it is computed again."""
    records: Records = {}
    if not path.exists():
        return records
    content = BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:  # reading a whole member checks its CRC, which np.load may not
            arrays = {name.removesuffix(".npy"): np.load(BytesIO(archive.read(name))) for name in archive.namelist()}
        version = int(arrays.pop("format"))
    except (zipfile.BadZipFile, ValueError, EOFError, KeyError, RuntimeError, OSError) as error:
        log.warning("%s is damaged (%s) and will be computed again", path, error)
        return records
    check_format(version, path)
    for name, array in arrays.items():
        key, field = name.split("/")
        records.setdefault(key, {})[field] = array
    return records


def write_records(path: Path, records: Records) -> None:
    arrays: dict[str, Any] = {f"{key}/{field}": a for key, entry in records.items() for field, a in entry.items()}
    with atomic(path) as scratch:
        np.savez(scratch, **arrays, format=FORMAT)  # last, so that an index that is cut short lacks it


def groups_of(records: Records) -> Groups:
    return Groups.stored(records["page"], unpack(records["page"])["boxes"])


def checks_of(entry: Arrays) -> list[Check]:
    return [Check(**each | {"verdict": Verdict(each["verdict"])}) for each in unpack(entry)]


def assemble(records: Records, keys: Mapping[str, Any]) -> Page:
    """The Page of the entries that `keys` names: attributions and curves by method, random orders, and extras."""
    page, intact = unpack(records["page"]), records["page"]["intact"][:, None]
    maps = {name: records[key] for name, key in keys["attributions"].items()}
    curves, checks, noise = (
        {name: records[key] for name, key in keys.get(kind, {}).items() if key in records}
        for kind in ("curves", "checks", "noise")
    )
    return Page(
        id=page["id"],
        words=page["words"],
        boxes=[tuple(box) for box in page["boxes"]],
        groups=groups_of(records),
        targets=[Target(**target) for target in page["targets"]],
        sums={name: entry["sums"] for name, entry in maps.items()},
        descending={name: intact - entry["descending"] for name, entry in curves.items()},
        ascending={name: intact - entry["ascending"] for name, entry in curves.items()},
        shuffled=intact - records[keys["shuffled"]]["drops"] if keys["shuffled"] in records else None,
        passes={name: float(entry["passes"]) for name, entry in maps.items()},
        checks={name: checks_of(entry) for name, entry in checks.items()},
        noise={name: entry["level"] for name, entry in noise.items()},
        extras={name: unpack(records[key]) for name, key in keys["extras"].items()},
    )
