"""The decorator with which a method states its title, family, needs and cost, once, where it is defined."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from docxeval.engine.cost import Work
from docxeval.settings.catalog import MethodInfo, Need

F = TypeVar("F", bound=Callable[..., Any])
# From a `Shape` and the method's options to its work. Parts that methods share have the same name; "" is its own.
Cost = Callable[..., dict[str, Work]]


def method(
    title: str,
    family: str = "other",
    *,
    short: str = "",
    needs: Sequence[Need] = (),
    in_paper: int | None = None,
    cost: Cost | None = None,
) -> Callable[[F], F]:
    """All but `cost` must be literals, since planning and reports read them from the source."""

    def mark(function: F) -> F:
        vars(function).update(info=MethodInfo(title, family, short, needs, in_paper), cost=cost)
        return function

    return mark
