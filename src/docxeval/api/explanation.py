"""Finished explanations: as tables, JSON, HTML and plots, and read back from disk."""

import html
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from PIL import Image, ImageDraw, ImageFont

from docxeval.api.entries import Entry, check_entry, joined, viewer_pages
from docxeval.api.output import check_free, json_parts, write_parts
from docxeval.documents.document import Document
from docxeval.errors import InputError
from docxeval.files import check_format
from docxeval.reporting import viewer

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

JSON, HTML = FILES = "explanations.json", "index.html"
SCAN_SIDE = 1400  # pixels; small print stays legible


def scan_of(document: Document) -> bytes | None:
    """The page as a JPEG for the viewer."""
    if document.image is None:
        return None
    picture, content = document.picture(), BytesIO()
    picture.thumbnail((SCAN_SIDE, SCAN_SIDE))
    picture.save(content, "JPEG", quality=70, comment=b"")
    return content.getvalue()


def write(
    out: Path,
    model: dict[str, Any],
    settings: dict[str, Any],
    pages: Iterable[tuple[Entry, bytes | None]],
    errors: list[dict[str, str]],
) -> None:
    """Write both files, holding one page at a time. `errors` may grow while `pages` is read."""
    check_free(out, FILES)
    entries: list[viewer.Entry] = []
    facts = {"Model": f"{model['name']} (weights sha256 {model['sha256']})"}
    facts["Settings"] = ", ".join(
        f"{name}: {value}" for name, value in (model | settings).items() if value and name not in ("name", "sha256")
    )
    with TemporaryDirectory() as scratch:

        def shown() -> Iterator[Entry]:
            for number, (entry, scan) in enumerate(pages):
                windows = viewer_pages(entry, settings)
                viewer.write_data(Path(scratch, f"{number}.js"), windows, scan)
                entries.append(viewer.Entry(str(number), windows[0].id, f"{number}.js"))
                words = f"; words sha256 {entry['words_sha256']}" if "words_sha256" in entry else ""
                facts[f"Document {entry['file']}"] = f"sha256 {entry['sha256']}{words}"
                yield entry

        write_parts(out / JSON, json_parts({"model": model, "settings": settings, "pages": shown(), "errors": errors}))
        facts |= {f"Not finished: {each['file']}": each["error"] for each in errors}
        viewer.write_viewer(out / HTML, entries, facts=facts, inline_from=Path(scratch))


@dataclass(repr=False)
class Explanation:
    """What explanations.json holds, and the pages' scans where they are at hand."""

    model: dict[str, Any]
    settings: dict[str, Any]
    pages: list[Entry]
    errors: list[dict[str, str]] = field(default_factory=list)  # files that could not be read to their end
    scans: list[bytes | None] = field(default_factory=list)

    @classmethod
    def load(cls, path: str | Path) -> "Explanation":
        """Open an explanations.json, or the folder that holds one. It may have been made by other means."""
        path = Path(path, JSON) if Path(path).is_dir() else Path(path)
        try:
            content = json.loads(path.read_bytes())
            check_format(content["format"], path)
            for page in content["pages"]:
                check_entry(page)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError) as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not a valid explanations.json: {fault}.") from None
        return cls(content.get("model", {}), content.get("settings", {}), content["pages"], content.get("errors", []))

    def __repr__(self) -> str:
        return f"<Explanation of {sum(len(page['targets']) for page in self.pages)} targets on {len(self.pages)} pages>"

    def _rows(self) -> Iterator[tuple[Entry, Entry, dict[str, Any]]]:
        for page in self.pages:
            for number, target in enumerate(page["targets"]):
                where = {"file": page["file"], "page": page.get("page"), "target": number, "label": target["label"]}
                yield page, target, where

    @property
    def targets(self) -> "pd.DataFrame":
        """A row per explained prediction, with the verdict of its deletion check."""
        import pandas as pd

        rows = [where | target | target.get("deletion", {}) for _, target, where in self._rows()]
        columns = ["file", "page", "target", "label", "text", "probability", "baseline_probability", "gain", "verdict"]
        return pd.DataFrame(rows, columns=columns)

    def to_frame(self) -> "pd.DataFrame":
        """A row per target, modality and `unit`: a patch's number, or a word's. The question's follow the page's."""
        import pandas as pd

        rows = []
        for page, target, where in self._rows():
            words = page["words"] + page.get("question", "").split()
            for modality in target["scores"]:
                for unit, score in enumerate(joined(target, modality)):
                    rows.append((*where.values(), modality, unit, None if modality == "image" else words[unit], score))
        return pd.DataFrame(rows, columns=["file", "page", "target", "label", "modality", "unit", "word", "score"])

    def to_json(self) -> str:
        """The text of explanations.json."""
        return "".join(json_parts({name: getattr(self, name) for name in ("model", "settings", "pages", "errors")}))

    def _drawable(self) -> list[tuple[Entry, bytes | None]]:
        if not all("windows" in page for page in self.pages):
            raise InputError("These scores were made by other means, so they can be evaluated but not drawn.")
        return list(zip(self.pages, self.scans or [None] * len(self.pages), strict=True))

    def save(self, out: str | Path) -> Path:
        """Write index.html and explanations.json into a folder, and return the first."""
        write(Path(out), self.model, self.settings, self._drawable(), self.errors)
        return Path(out, HTML)

    def to_html(self) -> str:
        """The viewer, as one page that needs no network."""
        with TemporaryDirectory() as folder:
            return self.save(folder).read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0" srcdoc="{page}"></iframe>'
        )

    def plot(self, target: int = 0) -> "Figure":
        """The maps of one row of `targets`, a panel per modality."""
        from docxeval.reporting.maps import modality_maps

        rows = [(page, scan, each) for page, scan in self._drawable() for each in page["targets"]]
        if target not in range(len(rows)):
            raise InputError(f"There is no target {target}: there are {len(rows)}, counted from 0.")
        page, scan, own = rows[target]
        windows = viewer_pages(
            page | {"targets": [own | {"window": 0}], "windows": [page["windows"][own["window"]]]}, self.settings
        )
        with TemporaryDirectory() as folder:
            (Image.open(BytesIO(scan)) if scan else _typeset(page)).save(path := Path(folder, "scan.png"))
            return modality_maps(viewer.page_data(windows), path)


def _typeset(page: Entry) -> Image.Image:
    """Each word in its box, for a page with no scan."""
    picture = Image.new("L", (1000, 1000), "white")
    draw = ImageDraw.Draw(picture)
    for word, (left, top, _, bottom) in zip(page["words"], page["boxes"], strict=True):
        draw.text((left, top), word, font=ImageFont.load_default(min(max(bottom - top, 8), 40)), fill="black")
    return picture
