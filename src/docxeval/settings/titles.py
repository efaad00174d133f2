"""What a user's methods are called, for the setting folder, since a report is built without their files."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from docxeval.common.errors import InputError
from docxeval.settings.catalog import INFO, MethodInfo, stated_info
from docxeval.settings.plugins import parse_file


def _stated(file: Path, function: str) -> MethodInfo | None:
    nodes = [node for node in parse_file(file).body if isinstance(node, ast.FunctionDef) and node.name == function]
    try:
        return stated_info(nodes[-1]) if nodes else None
    except ValueError:
        raise InputError(f"In {file}, the @method(...) of {function} must hold plain values, not names.") from None


def own_methods(specs: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, str]]:
    """The title, family and short name of each row that is not built in. Rows of one function go by their own names."""
    found = {}
    for name, spec in specs.items():
        if spec["file"] and (info := _stated(Path(spec["file"]), spec["use"])):
            twins = sum((other["file"], other["use"]) == (spec["file"], spec["use"]) for other in specs.values())
            found[name] = info if twins == 1 else replace(info, title=name, short="")
        elif name not in INFO and not spec["file"] and spec["use"] in INFO:
            found[name] = MethodInfo(name, INFO[spec["use"]].family)
    return {name: {"title": own.title, "family": own.family, "short": own.short} for name, own in found.items()}
