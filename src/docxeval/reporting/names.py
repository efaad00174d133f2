"""What methods, tasks and numbers are called on a page."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import pandas as pd

from docxeval.settings.catalog import INFO, MethodInfo

WEIGHT = "Targets is how many were explained, and weight how many they stand for."
SCOPES = {"all": "All tasks", "cls": "Classification", "ser": "Entities", "qa": "Questions"}

_methods: ContextVar[Mapping[str, MethodInfo]] = ContextVar("methods", default=INFO)


@contextmanager
def including(own: Mapping[str, MethodInfo]) -> Iterator[None]:
    """Within the block, users' methods have their titles. One that could be taken for another goes by its name."""
    uses = Counter(label for info in {**INFO, **own}.values() for label in {info.title, info.short} if label)
    distinct = {
        name: info if uses[info.title] == 1 and uses[info.short] <= 1 else replace(info, title=name, short="")
        for name, info in own.items()
    }
    token = _methods.set(INFO | distinct)
    try:
        yield
    finally:
        _methods.reset(token)


def _info(method: str) -> MethodInfo:
    return _methods.get().get(method) or MethodInfo(method)


def short(method: str) -> str:
    return _info(method).short or long(method)


def long(method: str) -> str:
    return _info(method).title


def abbreviation(method: str) -> str:
    return short(method) if short(method) != long(method) else ""


def longs(methods: list[str]) -> list[str]:
    return list(map(long, methods))


def family(method: str) -> str:
    return _info(method).family


def is_control(method: str) -> bool:
    return family(method) == "control"


def setting(rows: pd.DataFrame) -> str:
    """The one setting that a table is about."""
    return f"{rows['model'].iloc[0]} on {rows['dataset'].iloc[0]}"


def number(value: float | None, digits: int = 3) -> str:
    """A few significant digits, with an exponent only where zeros would hide them."""
    if value is None or math.isnan(value):
        return "–"
    if value and not 0.002 <= abs(value) < 1e5:
        mantissa, exponent = f"{value:.1e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    decimals = digits - math.floor(math.log10(abs(value))) - 1 if abs(value) >= 1 else digits
    return f"{value:,.{max(decimals, 0)}f}" if value else "0"


def span(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{low:.1f}–{high:.1f}"


def count(amount: float, noun: str, plural: str = "") -> str:
    return f"{amount:,.0f} {noun if round(amount) == 1 else plural or noun + 's'}"


def listing(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def some(items: list[str], most: int = 4) -> str:
    """A listing that stays short."""
    return listing(items if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"])


def quoted(text: str, most: int = 60) -> str:
    """A page's words inside a sentence. Right-to-left writing is isolated, or it would draw in what stands near it."""
    text = text if len(text) <= most else f"{text[: most - 1].rstrip()}…"
    backwards = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"“\u2068{text}\u2069”" if backwards else f"“{text}”"
