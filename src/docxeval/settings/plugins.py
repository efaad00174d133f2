"""Resolve method names and users' Python files, without loading torch."""

import ast
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from docxeval.common.errors import InputError
from docxeval.common.seeds import digest
from docxeval.settings.catalog import DEFINITIONS, METHODS
from docxeval.settings.config import check_names

CAPTUM = "captum.attr."

Method = str | Callable[..., Any]


class MethodSpec(BaseModel):
    """Everything that determines a method's result. Its name is not part of that."""

    use: str  # a built-in method, a class of captum.attr, or a function in `file`
    options: dict[str, Any] = {}
    file: Path | None = None
    code: str | None = None  # the file's fingerprint
    function: Callable[..., Any] | None = Field(default=None, exclude=True, repr=False)  # one that was given in Python

    @property
    def key(self) -> str:
        return digest(self.use, self.options, self.code)


def parse_file(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except (OSError, SyntaxError) as error:
        raise InputError(f"Cannot read the Python file {path}: {error}") from error


def _imported_files(tree: ast.Module, folders: Iterable[Path]) -> list[Path]:
    """The modules and packages within some folders that an import statement may load."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = (getattr(node, "module", None) or "").split(".")
            names += [[*filter(None, package), *alias.name.split(".")] for alias in node.names]
    stems = [folder.joinpath(*name[: end + 1]) for folder in folders for name in names for end in range(len(name))]
    return [file.resolve() for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file()]


def fingerprint(path: Path) -> str:
    """Changes with the code of a file and of the user's files that it imports, but not with comments or layout."""
    trees = {path.resolve(): parse_file(path)}
    unread = list(trees)
    while unread:
        file = unread.pop()
        for other in _imported_files(trees[file], [file.parent, Path.cwd()]):
            if other not in trees:
                trees[other] = parse_file(other)
                unread.append(other)
    return digest(*map(ast.dump, trees.values()))


def load_file(path: Path) -> ModuleType:
    return _load(path.resolve(), fingerprint(path))


@cache
def _load(path: Path, code: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"docxeval_plugin_{code}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a .py file.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _signature(tree: Iterable[ast.stmt], function: str) -> dict[str, ast.expr | None] | None:
    """A function's options and their defaults, read from its source."""
    for node in tree:
        if isinstance(node, ast.FunctionDef) and node.name == function:
            names = [argument.arg for argument in node.args.args[1:]]
            defaults = [None] * len(names) + node.args.defaults
            options = dict(zip(names, defaults[len(defaults) - len(names) :], strict=True))
            return options | dict(zip((a.arg for a in node.args.kwonlyargs), node.args.kw_defaults, strict=True))
    return None


def _typed(name: str, options: dict[str, Any], known: dict[str, ast.expr | None], kinds: dict[type, Any]) -> dict:
    """Give each option its default's type, since nested `--config` values arrive as text."""
    check_names(f"option of {name}", options, known)
    typed = dict(options)
    for option, value in options.items():
        if isinstance(default := known[option], ast.Constant) and type(default.value) in kinds:
            try:
                typed[option] = TypeAdapter(kinds[type(default.value)]).validate_python(value)
            except ValidationError as error:
                raise InputError(f"method_settings.{name}.{option} is {value!r}: {error.errors()[0]['msg']}.") from None
    return typed


def _literal(value: Any) -> Any:
    """The same for Captum's options, whose defaults cannot be read without loading torch."""
    try:
        return (
            ast.literal_eval({"true": "True", "false": "False"}.get(value, value)) if isinstance(value, str) else value
        )
    except (ValueError, SyntaxError):
        return value


def resolve_method(name: str, table: Mapping[str, Mapping[str, Any]]) -> MethodSpec:
    """Look a name up among the built-in methods and the rows of `method_settings`."""
    if name not in table and (":" in name or name.startswith(CAPTUM)):
        table = {name: {"use": name}}
    check_names("method", [name], dict.fromkeys([*METHODS, *table]))
    options = dict(table.get(name, {}))
    use = str(options.pop("use", name))
    if use.startswith(CAPTUM):
        return MethodSpec(use=use, options={option: _literal(value) for option, value in options.items()})
    path, _, function = use.rpartition(":")
    if path:
        if (known := _signature(parse_file(Path(path)).body, function)) is None:
            raise InputError(f"{path} defines no function {function}, which the method {name} names.")
        options = _typed(name, options, known, {bool: bool, int: int, float: float})
        return MethodSpec(use=function, options=options, file=Path(path), code=fingerprint(Path(path)))
    check_names("method", [use], METHODS)
    options = {key: value for key, value in table.get(use, {}).items() if key != "use"} | options
    known = _signature(DEFINITIONS.values(), use) or {}
    return MethodSpec(
        use=use, options=_typed(name, options, known, {bool: bool, int: PositiveInt, float: PositiveFloat})
    )


def option_names(spec: MethodSpec) -> list[str]:
    """The options that a method's function takes. Those of Captum's classes are not known before it is loaded."""
    if spec.function is not None:
        return list(inspect.signature(spec.function).parameters)[1:]
    return list(_signature(parse_file(spec.file).body if spec.file else DEFINITIONS.values(), spec.use) or ())


def function_name(function: Callable[..., Any]) -> str:
    own = getattr(function, "func", function)  # that of a partial
    return getattr(own, "__name__", type(own).__name__).strip("<>")


def resolve_methods(methods: Iterable[Method], table: Mapping[str, Mapping[str, Any]]) -> dict[str, MethodSpec]:
    """By name. A function goes by its own, with a number if that is taken."""
    methods, specs = list(methods), {}
    for method in methods:
        if isinstance(method, str):
            specs[method] = resolve_method(method, table)
        elif callable(method):
            names = (function_name(method) + f" {number}" * (number > 1) for number in count(1))
            name = next(name for name in names if name not in specs and name not in methods)
            # Nothing tells whether a function is the one of an earlier run, so no result of that is taken up.
            specs[name] = MethodSpec(use=name, function=method, code=uuid4().hex[:16])
        else:
            raise InputError(f"A method is a name or a function, and not {method!r}.")
    return specs


def load_function(name: str) -> Callable[..., Any]:
    """From `file.py:function`."""
    path, _, function = name.rpartition(":")
    if not callable(found := getattr(load_file(Path(path)), function, None)):
        raise InputError(f"{path} defines no function {function}.")
    return found
