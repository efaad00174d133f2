"""What methods, tasks and numbers are called on a page."""

import math
import unicodedata

from docxeval.settings.catalog import INFO

WEIGHT = "Weight is how many targets the explained ones stand for."
SCOPES = {"all": "All tasks", "cls": "Classification", "ser": "Entities", "qa": "Questions"}


def short(method: str) -> str:
    return INFO[method].short if method in INFO else method


def long(method: str) -> str:
    return INFO[method].title if method in INFO else method


def abbreviation(method: str) -> str:
    return short(method) if short(method) != long(method) else ""


def longs(methods: list[str]) -> list[str]:
    return list(map(long, methods))


def family(method: str) -> str:
    return INFO[method].family if method in INFO else "other"


def number(value: float | None, digits: int = 3) -> str:
    """A few significant digits, with an exponent only where zeros would hide them."""
    if value is None or math.isnan(value):
        return "–"
    if value and not 0.002 <= abs(value) < 1e5:
        mantissa, exponent = f"{value:.1e}".split("e")
        return f"{mantissa}e{int(exponent)}"
    decimals = digits - math.floor(math.log10(abs(value))) - 1 if abs(value) >= 1 else digits
    return f"{value:,.{max(decimals, 0)}f}" if value else "0"


def count(amount: float, noun: str, plural: str = "") -> str:
    return f"{amount:,.0f} {noun if round(amount) == 1 else plural or noun + 's'}"


def listing(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(text: str, most: int = 60) -> str:
    """A page's words inside a sentence. Right-to-left writing is isolated, or it would draw in what stands near it."""
    text = text if len(text) <= most else f"{text[: most - 1].rstrip()}…"
    backwards = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"“\u2068{text}\u2069”" if backwards else f"“{text}”"
