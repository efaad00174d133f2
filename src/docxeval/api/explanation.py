"""Finished explanations: as tables, JSON, HTML and plots, and read back from disk."""

import html
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from docxeval.api import page_json
from docxeval.api.output import json_parts, write_together
from docxeval.common.errors import InputError
from docxeval.common.files import check_format
from docxeval.documents.document import Document
from docxeval.recorded.page import ExplainedPage, Page
from docxeval.reporting import standalone
from docxeval.reporting.standalone import Shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

JSON, HTML = FILES = "explanations.json", "index.html"
SCAN_SIDE = 1800  # pixels; small print stays legible
_WHERE = ["file", "page", "target", "label"]


def scan_of(document: Document) -> bytes | None:
    """The page as a JPEG for the viewer."""
    if document.image is None:
        return None
    picture, content = document.picture(), BytesIO()
    picture.thumbnail((SCAN_SIDE, SCAN_SIDE))
    picture.save(content, "JPEG", quality=70, comment=b"")
    return content.getvalue()


def write(
    out: Path, model: dict[str, Any], settings: dict[str, Any], pages: Iterable[Shown], errors: list[dict[str, Any]]
) -> None:
    """Write both files, holding one page at a time. `pages` is gone through several times."""
    text = _json(model, settings, (page for page, _ in pages), errors)
    write_together(out, {JSON: text, HTML: standalone.render(model, settings, pages, errors)})


def framed(page: str) -> str:
    """A whole HTML page, for a notebook's cell."""
    style = "width: 100%; height: 900px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _json(model: dict, settings: dict, pages: Iterable[ExplainedPage], errors: list) -> Iterator[str]:
    return json_parts({"model": model, "settings": settings, "pages": map(page_json.to_json, pages), "errors": errors})


@dataclass(repr=False, eq=False)
class Explanation:
    """What explanations.json holds, and the pages' scans where they are at hand."""

    model: dict[str, Any]
    settings: dict[str, Any]
    pages: list[ExplainedPage]
    errors: list[dict[str, Any]] = field(default_factory=list)  # the files and pages that were left out
    scans: list[bytes | None] = field(default_factory=list)

    @classmethod
    def load(cls, path: str | Path) -> "Explanation":
        """Open an explanations.json, or the folder that holds one. It may have been made by other means.

        The scans come from the index.html beside it.
        """
        path = Path(path, JSON) if Path(path).is_dir() else Path(path)
        try:
            content = json.loads(path.read_bytes())
            check_format(content["format"], path)
            settings = content.get("settings", {})
            pages = [page_json.from_json(page, settings, content["format"]) for page in content["pages"]]
            scans = standalone.scans(path.with_name(HTML), pages)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not a valid explanations.json: {fault}.") from None
        if "method" in settings:  # format 1 had one
            method = settings.pop("method")
            settings = {"methods": [method]} | settings | {"options": {method: settings.get("options", {})}}
        return cls(content.get("model", {}), settings, pages, content.get("errors", []), scans)

    def __repr__(self) -> str:
        targets = sum(len(window.targets) for page in self.pages for window in page.windows)
        return f"<Explanation of {targets} targets on {len(self.pages)} pages>"

    @property
    def methods(self) -> list[str]:
        """The names of the methods that have a map here."""
        return list(dict.fromkeys(name for page in self.pages for window in page.windows for name in window.sums))

    def _maps(self) -> Iterator[tuple[dict[str, Any], Page, int]]:
        """For each target and method: the columns that name it, its window, and its row there."""
        for page in self.pages:
            rows = ((window, k) for window in page.windows for k in range(len(window.targets)))
            for number, (window, k) in enumerate(rows):
                where = dict(zip(_WHERE, (page.file, page.page, number, window.targets[k].label), strict=True))
                yield from ((where | {"method": method}, window, k) for method in window.sums)

    def _columns(self, own: list[str]) -> list[str]:
        return [*_WHERE, *own, *(["method"] if len(self.methods) > 1 else [])]

    @property
    def targets(self) -> "pd.DataFrame":
        """A row per explained prediction and method, with the verdict of its check."""
        import pandas as pd

        rows = [
            page_json.deletion(window, where["method"], k)
            | vars(window.targets[k])
            | {"text": window.targets[k].text(window.words)}
            | _source(window, k)
            | where
            for where, window, k in self._maps()
        ]
        columns = ["text", "probability", "baseline_probability", "gain", "verdict", "words", "passed"]
        columns += ["source", "copies", "boxes"] * any("source" in row for row in rows)
        table = pd.DataFrame(rows, columns=self._columns(columns))
        return table.astype({"gain": float, "passed": "boolean" if table["passed"].hasnans else bool})

    def to_frame(self) -> "pd.DataFrame":
        """A row per target, modality and `unit` of the target's window: a word's index, or a region's number.

        The question's words follow the page's. Boxes run from 0 to 1000.
        """
        import pandas as pd

        edges = ["left", "top", "right", "bottom"]
        columns = self._columns(["modality", "unit", "word", "score", *edges])
        parts = []
        for where, window, k in self._maps():
            groups = window.groups
            words = np.array([None if word < 0 else window.words[word] for word in groups.word.tolist()], object)
            part = {"modality": groups.kind, "unit": groups.unit, "word": words}
            part |= {"score": window.sums[where["method"]][k], **dict(zip(edges, groups.box.T, strict=True))}
            parts.append(part | {name: np.full(len(groups), value) for name, value in where.items()})
        return pd.DataFrame({name: np.concatenate([part[name] for part in parts] or [np.zeros(0)]) for name in columns})

    def to_json(self) -> str:
        """The text of explanations.json."""
        return "".join(_json(self.model, self.settings, self.pages, self.errors))

    def _drawable(self) -> list[Shown]:
        if any(math.isnan(window.targets[k].probability) for _, window, k in self._maps()):
            raise InputError("These scores were made by other means, so they can be evaluated but not drawn.")
        return list(zip(self.pages, self.scans or [None] * len(self.pages), strict=True))

    def save(self, out: str | Path) -> Path:
        """Write index.html and explanations.json into a folder, and return the first."""
        write(Path(out), self.model, self.settings, self._drawable(), self.errors)
        return Path(out, HTML)

    def to_html(self) -> str:
        """The viewer, as one page that needs no network."""
        return "".join(standalone.render(self.model, self.settings, self._drawable(), self.errors))

    def _repr_html_(self) -> str:
        return framed(self.to_html())

    def plot(self, target: int = 0) -> "Figure":
        """The maps of one row of `targets`, a panel per modality."""
        from docxeval.reporting.maps import target_maps

        rows = list(self._maps())
        if target not in range(len(rows)):
            raise InputError(f"There is no target {target}: there are {len(rows)}, counted from 0.")
        where, window, k = rows[target]
        page, scan = next(shown for shown in self._drawable() if any(own is window for own in shown[0].windows))
        return target_maps(window, k, [where["method"]], Image.open(BytesIO(scan)) if scan else _typeset(page))


def _source(window: Page, k: int) -> dict[str, Any]:
    """A generated value's words and boxes are those where it was read."""
    if "source" not in window.extras:
        return {}
    found = window.extras["source"]["targets"][k]
    place: dict[str, Any] = {name: found[name] if found["status"] == "read" else [] for name in ("words", "boxes")}
    return {"source": found["status"], "copies": len(found["copies"])} | place


def _typeset(page: ExplainedPage) -> Image.Image:
    """Each word in its box, for a page with no scan."""
    picture = Image.new("L", (1000, 1000), "white")
    draw = ImageDraw.Draw(picture)
    for word, (left, top, _, bottom) in zip(page.words, page.boxes, strict=True):
        draw.text((left, top), word, font=ImageFont.load_default(min(max(bottom - top, 8), 40)), fill="black")
    return picture
