"""What is known about the built-in methods, read from their definitions without running them, since they load torch."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Need = Literal["gradients", "attention"]  # beyond values under masks, which every model gives


@dataclass(frozen=True)
class MethodInfo:
    """What `@method(...)` states."""

    title: str
    family: str = "other"
    short: str = ""  # for figures
    needs: Sequence[Need] = ()
    in_paper: int | None = None  # its place in the paper's tables


def stated_info(function: ast.FunctionDef) -> MethodInfo | None:
    for call in function.decorator_list:
        if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "method":
            options = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords if each.arg != "cost"}
            return MethodInfo(*map(ast.literal_eval, call.args), **options)
    return None


DEFINITIONS = {
    node.name: node
    for path in sorted((Path(__file__).parents[1] / "methods").glob("*.py"))
    for node in ast.parse(path.read_bytes()).body
    if isinstance(node, ast.FunctionDef) and stated_info(node)
}
INFO = {name: info for name, node in DEFINITIONS.items() if (info := stated_info(node))}
# The paper's methods come first, then the controls.
METHODS = tuple(sorted(INFO, key=lambda name: (INFO[name].in_paper or len(INFO), INFO[name].family != "control")))
PAPER_METHODS = {name: INFO[name].short for name in METHODS if INFO[name].in_paper}
CONTROL = "random"

MODALITIES = ("text", "position", "layout", "image")  # the paper's, and the order in which reports show them
