"""The Jinja templates in report/. Every value is escaped, so a document's words stay text."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from docxeval.common import files
from docxeval.reporting import names

FOLDER = files.WORKFLOW / "report"
GENERATOR = '<meta name="generator" content="docxeval">'


@cache
def colours() -> dict[str, str]:
    palette: dict[str, str] = yaml.safe_load((FOLDER / "colours.yaml").read_bytes())
    return palette


def _sources(*patterns: str) -> Markup:
    """Our own style sheets or scripts, to inline: the files that match each pattern, by name."""
    paths = [path for pattern in patterns for path in sorted(FOLDER.glob(pattern))]
    return Markup("\n".join(path.read_text(encoding="utf-8") for path in paths))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(sources=_sources, colours=colours(), names=names, generator=Markup(GENERATOR))
    return environment


def render(template: str, **values: Any) -> Iterable[str]:
    """The page in pieces, so that a long one need not fit in memory."""
    return _environment().get_template(template).generate(**values)


def write(path: Path, pieces: Iterable[str]) -> None:
    with files.atomic(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as out:
        out.writelines(pieces)


def is_ours(page: Path) -> bool:
    """Whether an HTML file came from these templates, and so may be replaced."""
    with page.open("rb") as source:
        return GENERATOR.encode() in source.read(1024)
