"""Which file of a folder of the user's own OCR belongs to which document."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from docxeval.common.errors import InputError

SUFFIXES = {".json", ".jsonl", ".csv", ".tsv", ".hocr", ".html", ".htm", ".xhtml", ".xml", ".alto"}


class WordsFiles:
    """One words file for one document, or a folder in which scan.png has scan.json or scan.png.json.

    Where names repeat, the folders above them decide, as with may/1.png and ocr/may/1.json.
    """

    def __init__(self, path: Path, documents: Iterable[Path]) -> None:
        self.path, documents = path, list(documents)
        self.files: dict[str, list[Path]] = defaultdict(list)
        self.claims: dict[Path, list[Path]] = defaultdict(list)
        if not path.is_dir():
            if len(documents) != 1:
                raise InputError(
                    f"{path} holds the words of one document, so give one file with it. For several documents, "
                    "give a folder with a words file for each."
                )
            return
        for file in sorted(path.rglob("*")):
            if file.suffix.lower() in SUFFIXES and not any(p.startswith(".") for p in file.relative_to(path).parts):
                self.files[file.stem].append(file)
        for document in documents:
            for file in self._candidates(document):
                self.claims[file].append(document)

    def _candidates(self, document: Path) -> list[Path]:
        return _nearest(document, self.files.get(document.name) or self.files.get(document.stem, []))

    def of(self, document: Path) -> Path:
        if not self.path.is_dir():
            return self.path
        found = self._candidates(document)
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1]} could hold the words of {document}. Keep one of them.")
        owners = _nearest(found[0], self.claims[found[0]]) if found else []
        if document not in owners:
            raise InputError(f"{self.path} has no words file for {document}, such as {document.stem}.json.")
        if len(owners) > 1:
            raise InputError(
                f"{found[0]} could hold the words of {owners[0]} or of {owners[1]}. Give each its own words file, "
                f"in a folder named as its own is, or with its whole name, as in {document.name}{found[0].suffix}."
            )
        return found[0]


def _nearest(path: Path, others: list[Path]) -> list[Path]:
    """Those whose folders are named as the path's own are, for the most levels upwards."""

    def shared(other: Path) -> int:
        pairs = zip(reversed(path.absolute().parent.parts), reversed(other.absolute().parent.parts), strict=False)
        return [*(own == theirs for own, theirs in pairs), False].index(False)

    most = max(map(shared, others), default=0)
    return [other for other in others if shared(other) == most]
