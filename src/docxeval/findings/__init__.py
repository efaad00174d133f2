"""Findings beyond attribution maps: functions from a game to JSON-ready content for `Page.extras`.

Each has `targets`, in the game's order, and `passes`. Words appear as indices only, so a finding holds no page text.
"""

from collections.abc import Callable
from typing import Any

from docxeval.engine.cost import Work
from docxeval.findings import counterfactual, interaction
from docxeval.findings.counterfactual import counterfactuals
from docxeval.findings.interaction import interactions

FINDINGS: dict[str, Callable[..., dict[str, Any]]] = {"interactions": interactions, "counterfactuals": counterfactuals}
COSTS: dict[str, Callable[..., Work]] = {"interactions": interaction.cost, "counterfactuals": counterfactual.cost}
