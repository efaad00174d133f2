"""How many calls a served model will get, said before the first is made."""

from collections.abc import Iterable

from docxeval.documents.document import Document
from docxeval.engine.cost import PASSES, Shape
from docxeval.engine.generative_game import GenerativeModel
from docxeval.findings import COSTS, check, source
from docxeval.methods import method_work
from docxeval.methods.blocks import most_passes
from docxeval.models.windows import Window
from docxeval.settings.plugins import MethodSpec

FIXED = 2  # the page as it is, and blank


def most_calls(
    groups: int, values: int, methods: Iterable[MethodSpec], findings: dict[str, dict[str, int]]
) -> int | None:
    """For one page. None if a method states no cost."""
    shape, methods = Shape(("text",), groups, groups, values, 0), list(methods)
    stated = [method_work(shape, spec) for spec in methods]
    if not all(stated):
        return None
    works = [work for own in stated for work in own.values()] + [
        COSTS[name](shape, **findings[name]) for name in findings
    ]
    searched = any(spec.use == "block_search" and not spec.options for spec in methods)
    checking = len(methods) * values * (check.FEWEST_DRAWS + 1)  # at worst no draw serves two values
    tracing = values * source.MOST_PASSES + (0 if searched else most_passes(values))
    return FIXED + check.FEWEST_DRAWS + checking + tracing + sum(work[kind] for work in works for kind in PASSES)


def statement(
    model: GenerativeModel, page: Document, methods: Iterable[MethodSpec], findings: dict[str, dict[str, int]]
) -> str:
    groups, methods = len(model.features(Window.without_tokens(page)).groups), list(methods)
    one, two = (most_calls(max(groups, 1), values, methods, findings) for values in (1, 2))
    if one is None or two is None:
        return f"How many calls {page.id} takes is not known, since a method states no cost."
    calls = f"{page.id} takes at most {one} calls to {model.how_run['server']}"
    return f"{calls}, and {two - one} more for each further value in the answer."
