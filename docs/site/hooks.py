"""What MkDocs needs to build the manual: its files, the notebook as a page, and the lists that come from the code."""

import ast
import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

import nbformat
import typer
import yaml
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import docxeval
from docxeval.cli import app
from docxeval.settings import catalog, config, presets

ROOT = Path(__file__).parents[2]
# The site has the repository's layout, so a link works in both, and one to any other file fails the build.
PUBLISHED = [
    "*.md",
    "docs/**/*.md",
    "docs/examples/**/*.*",
    "docs/images/*",
    "docs/site/*.css",
    "docs/tutorials/*.ipynb",
    "results/reference/report/**/*.*",
    "src/docxeval/settings/config.py",
]


class Notebook(File):
    """A notebook, shown as a page with the outputs that it was saved with."""

    def is_documentation_page(self) -> bool:
        return True

    @property
    def content_string(self) -> str:
        parts = []
        for cell in nbformat.read(self.abs_src_path, as_version=4).cells:
            parts.append(f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source)
            parts += [f"```text\n{output.text}```" for output in cell.get("outputs", []) if "text" in output]
        return "\n\n".join(parts)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [str(path.relative_to(ROOT)) for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    own = [(Notebook if path.endswith(".ipynb") else File)(path, str(ROOT), config.site_dir, False) for path in paths]
    return Files(of_theme + own)


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in line)} |" for line in lines)


def commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"docxeval {name}")
        about, _, examples = command.help.partition("\b\nExamples:")
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        yield f"## docxeval {name}\n\n{about}"
        yield f"`docxeval {name} {' '.join(command.collect_usage_pieces(context))}`"
        yield table(["argument", "meaning"], ([f"`{spelling}`", meaning] for spelling, meaning in records))
        yield f"```sh\n{inspect.cleandoc(examples)}\n```"


def _as_yaml(value: Any) -> str:
    return f"`{yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10_000).strip()[1:-1]}`"


def _section(section: type[config.Section], prefix: str, values: Mapping[str, Any] | None) -> Iterator[str]:
    """A table of a section's fields, and then its subsections. One that exists once per name has no `values`."""
    rows, below = [], []
    for name, field in section.model_fields.items():
        if not field.description:
            raise ValueError(f"The setting {prefix}{name} needs a docstring.")
        each = get_origin(field.annotation) is dict
        kind = get_args(field.annotation)[1] if each else field.annotation
        if inspect.isclass(kind) and issubclass(kind, config.Section):
            path = f"{prefix}{name}.<name>" if each else f"{prefix}{name}"
            below += [f"### `{path}`\n\n{field.description}"]
            below += _section(kind, f"{path}.", None if each or values is None else values[name])
        elif values is None:
            rows.append(
                [f"`{name}`", field.description, "required" if field.is_required() else _as_yaml(field.default)]
            )
        else:
            value = _as_yaml(values[name])
            rows.append([f"`{name}`", field.description, value if len(value) < 40 else "see `workflow_config.yaml`"])
    if rows:
        yield table(["key", "meaning", "default" if values is None else "in `paper`"], rows)
    yield from below


def settings() -> Iterator[str]:
    return _section(config.Settings, "", presets.load("paper").model_dump(mode="json"))


def method_options() -> Iterator[str]:
    rows = []
    for name in catalog.METHODS:
        arguments = catalog.DEFINITIONS[name].args
        pairs = zip(arguments.args[1:], map(ast.literal_eval, arguments.defaults), strict=True)
        if options := [f"`{argument.arg}` ({_as_yaml(default).strip('`')})" for argument, default in pairs]:
            rows.append([f"`{name}`", ", ".join(options)])
    yield table(["method", "options, with their defaults"], rows)


def python_names() -> Iterator[str]:
    yield "## At the top of the package"
    for name in sorted(docxeval.__all__, key=str.swapcase):  # functions first
        options = f"{{heading: docxeval.{name}, toc_label: docxeval.{name}}}"
        yield f"::: docxeval.{docxeval._HOMES[name]}.{name}\n    options: {options}"


LISTS = {"commands": commands, "settings": settings, "method options": method_options, "python names": python_names}


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    return re.sub(r"<!-- generated: (.*) -->", lambda found: "\n\n".join(LISTS[found[1]]()), markdown)
