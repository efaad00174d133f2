"""Figures and tables: saved for download, and described for the templates."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from docxeval.common import seeds
from docxeval.reporting import templates
from docxeval.reporting.contents import FILES, claim
from docxeval.reporting.tabular import Cell, latex_text

__all__ = ["Cell", "Exhibit", "Shelf", "csv_text"]


@dataclass(frozen=True)
class Exhibit:
    """A figure, or a table if it has rows. `path` leads from the page to its files, without their suffix."""

    path: str
    title: str
    caption: str
    width: int = 0
    height: int = 0
    header: tuple[str, ...] = ()
    rows: tuple[tuple[Cell, ...], ...] = ()
    labels: int = 1  # how many leading columns hold words, and not numbers
    downloads: bool = True  # whether it has files beside what the page shows


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which a spreadsheet takes no text for a formula."""

    def guard(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    text: str = table.map(guard).rename(columns=guard).to_csv(index=False, float_format="%.8g", lineterminator="\n")
    return text


@dataclass(frozen=True)
class Shelf:
    """Where a page keeps its files. One that is `borrowed` points at another page's files, and writes none."""

    page: Path  # the folder of the page that shows them
    prefix: str = FILES
    borrowed: bool = False
    downloads: bool = True  # without, it keeps only what the page shows

    @staticmethod
    def slug(name: str) -> str:
        """A user's name for a metric, made fit for a file and a link."""
        return name if re.fullmatch(r"[\w.-]+", name, re.ASCII) else seeds.digest(name)

    def save(self, name: str, content: Callable[[], bytes]) -> str:
        if not self.borrowed:
            claim(self.page, name).write_bytes(content())
        return f"{self.prefix}/{name}"

    def _download(self, name: str, text: Callable[[], str]) -> None:
        if self.downloads:
            self.save(name, lambda: text().encode(errors="replace"))

    def figure(self, name: str, title: str, caption: str, draw: Callable[[], Figure], data: pd.DataFrame) -> Exhibit:
        """`data` is what is drawn, for the CSV."""
        path = f"{self.prefix}/figures/{name}"
        if not self.borrowed:
            with (
                matplotlib.style.context(["default", templates.FOLDER / "figures.mplstyle"]),
                warnings.catch_warnings(),
            ):
                warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps it as text for the browser
                figure = draw()
                self.save(f"figures/{name}.svg", lambda: _svg(figure))
                if self.downloads:
                    figure.savefig(claim(self.page, f"figures/{name}.pdf"), metadata={"CreationDate": None})
        self._download(f"figures/{name}.csv", lambda: csv_text(data))
        size = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', (self.page / f"{path}.svg").read_text(encoding="utf-8"))
        assert size
        width, height = (round(float(points) * 96 / 72) for points in size.groups())
        return Exhibit(path, title, caption, width, height, downloads=self.downloads)

    def table(
        self,
        name: str,
        title: str,
        caption: str,
        header: list[str],
        rows: list[list[Cell | str]],
        data: pd.DataFrame | None = None,
        labels: int = 1,
    ) -> Exhibit:
        """The page and the LaTeX show `rows`. The CSV holds `data`, unrounded, or failing that the rows' text."""
        cells = tuple(tuple(cell if isinstance(cell, Cell) else Cell(cell) for cell in row) for row in rows)
        if data is None:
            data = pd.DataFrame([[cell.text for cell in row] for row in cells], columns=header)
        self._download(f"tables/{name}.csv", lambda: csv_text(data))
        self._download(f"tables/{name}.tex", lambda: latex_text(title, header, cells, labels))
        path = f"{self.prefix}/tables/{name}"
        return Exhibit(path, title, caption, header=tuple(header), rows=cells, labels=labels, downloads=self.downloads)


def _svg(figure: Figure) -> bytes:
    """Text is laid out in DejaVu Sans, which is wide, so that whichever font the reader has will fit."""
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata={"Date": None})
    svg = re.sub(r"(<text style=\"[^\"]*?)'DejaVu Sans'", r"\1system-ui,sans-serif", out.getvalue())
    svg = re.sub(r'<path d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+", r"\1", path[0]), svg)
    return re.sub(r">\n\s+<", ">\n<", svg).encode(errors="replace")
