"""The passes of a run, as the estimate counts them."""

from collections import defaultdict

from docxeval.engine.cost import PASSES
from docxeval.estimate.corpus import corpus_of
from docxeval.estimate.setting import Machine, Pages, SettingCosts
from docxeval.estimate.speed import Speed
from docxeval.stages.plan import Plan


class _Counter(Speed):
    """Every pass takes one second, and nothing else takes any."""

    def at(self, tokens: float) -> dict[str, float]:
        return defaultdict(float, dict.fromkeys((*PASSES, "check"), 1.0))


def passes(config: dict, dataset: str, model: str) -> float:
    """Of explaining and scoring one setting."""
    plan = Plan(config)
    pages = Pages(plan.settings, corpus_of(plan.settings, dataset), dataset, model)
    # With so many layers, the share of the last that a pass skips is nothing.
    costs = SettingCosts(plan, pages, Machine(False, 1, 0), _Counter([], [], 0, 0, 10**9, 0, 0, 0))
    return (costs.attribute() + costs.evaluate()).seconds
