"""Finished documents on disk: one file each, named by everything that determines it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from docxeval.common.errors import InputError
from docxeval.common.files import read_json, write_json
from docxeval.common.seeds import digest
from docxeval.documents.document import Document
from docxeval.recorded.page import Page
from docxeval.recorded.records import Records, assemble, read_records

FIRST_CONFIG = "first_config.json"


def changed_config(checkpoint: Path, work: Path) -> list[str]:
    """The digest of a model's config.json, unless it is the first that the setting had.

    Leaving out the first keeps the names of the parts that release 0.1.0 made, which did not depend on that file.
    """
    config = json.loads((checkpoint / "config.json").read_bytes())
    own = digest({name: value for name, value in config.items() if name != "transformers_version"})
    if not (first := work / FIRST_CONFIG).exists():
        write_json(first, {"digest": own})
    return [] if read_json(first)["digest"] == own else [own]


def checkpoint_digest(folder: Path, work: Path) -> str:
    """Of the weights, the tokenizer and image processor, the conventions and the config, which holds the labels."""
    hashes = []
    kinds = "*.safetensors", "tokenizer.json", "preprocessor_config.json", "docxeval.json"
    for path in sorted(path for kind in kinds for path in folder.glob(kind)):
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digest(hashes + changed_config(folder, work))


def part_path(folder: Path, document: Document, shared: object) -> Path:
    content = {name: value for name, value in vars(document).items() if name != "hidden_words"}  # no model sees it
    return folder / f"{digest(shared, content)}.npz"


def label_file(part: str, count: int) -> str:
    """Where a document's targets for each label are recorded, from its setting's work folder."""
    return f"labels/{count}-{part}"


def window_records(records: Records) -> list[Records]:
    """Such a file holds several windows, whose keys start with their number."""
    starts = [f"{number} " for number in range(records["windows"]["count"])]
    return [{key.removeprefix(start): records[key] for key in records if key.startswith(start)} for start in starts]


@contextmanager
def _reading(name: str, manifest_path: Path) -> Iterator[Records]:
    path = manifest_path.parents[1] / name
    try:
        yield read_records(path)
    except KeyError:
        manifest_path.unlink()  # so that Snakemake runs that job again
        raise InputError(f"{path} is missing or damaged. Run the same command again to recompute it.") from None


def read_pages(manifest_path: Path) -> Iterator[Page]:
    """The pages of one evaluate job."""
    manifest = read_json(manifest_path)
    for name in manifest["parts"]:
        with _reading(f"parts/{name}", manifest_path) as records:
            page = assemble(records, manifest["keys"])
        yield page


def read_label_pages(manifest_path: Path) -> Iterator[Page]:
    """Its windows with the targets for each label."""
    manifest = read_json(manifest_path)["labels"]
    for name in manifest["files"]:
        with _reading(name, manifest_path) as records:
            pages = [assemble(own, manifest["keys"]) for own in window_records(records)]
        yield from pages
