"""What each built-in metric is called, what it measures and which way is better."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from docxeval.settings.catalog import Need
from docxeval.settings.config import Family

Criterion = Literal["axiomatic", "faithfulness", "complexity", "robustness"]


@dataclass(frozen=True)
class MetricInfo:
    criterion: Criterion
    better: Literal["high", "low"]
    meaning: str
    family: str | None = None  # shared by the levels of one metric, which count once in a criterion's rank


LEVELS = (20, 40, 60)
ON_CONTEXT = {"aopc", "abpc", "suf"}  # also measured with the target's own words held
ON_CURVES = ON_CONTEXT | {"mon", "eff_comp"}  # these take passes for each method and target
NEEDS: dict[str, Sequence[Need]] = dict.fromkeys(("infid", "max_sens", "avg_sens"), ("gradients",))  # to add noise

INFO = {
    "compl": MetricInfo("axiomatic", "low", "How far the scores are from adding up to f(x) - f(b)."),
    "non_sens": MetricInfo("axiomatic", "low", "Share of chunks where having no score and having no effect disagree."),
    "aopc": MetricInfo("faithfulness", "high", "How much faster f falls with top groups removed than random ones."),
    "abpc": MetricInfo("faithfulness", "high", "The gap between removing bottom groups first and top groups first."),
    "suf": MetricInfo("faithfulness", "low", "How much of f is lost when only the top groups are kept."),
    "mon": MetricInfo("faithfulness", "high", "Whether f never falls as groups return, least relevant first."),
    "mon_corr": MetricInfo("faithfulness", "high", "Rank correlation of chunks' scores with their effects."),
    "faith_est": MetricInfo("faithfulness", "high", "Correlation of scores with the effects of single removals."),
    **{
        f"faith_corr_{level}": MetricInfo(
            "faithfulness", "high", f"Correlation of summed scores with the effect of removing {level}%.", "faith_corr"
        )
        for level in LEVELS
    },
    **{
        f"sens_n_{level}": MetricInfo(
            "faithfulness", "low", f"Squared error of summed scores as a forecast of removing {level}%.", "sens_n"
        )
        for level in LEVELS
    },
    "infid": MetricInfo("faithfulness", "low", "Squared error of the scores as a forecast of the effect of noise."),
    "eff_comp": MetricInfo("complexity", "low", "Share of groups that must stay for f to hold."),
    "ent_comp": MetricInfo("complexity", "low", "Entropy of the scores' shares; 1 is an even spread."),
    "s_comp": MetricInfo("complexity", "low", "Share of groups with a score that is not negligible."),
    "spar": MetricInfo("complexity", "high", "Gini index of the scores' magnitudes; near 1, one group has it all."),
    "max_sens": MetricInfo("robustness", "low", "Largest relative change of the scores under slight input noise."),
    "avg_sens": MetricInfo("robustness", "low", "Mean relative change of the scores under slight input noise."),
}


def sample_family(name: str, info: MetricInfo) -> Family:
    """Whose sample of documents a metric is measured on."""
    if info.criterion == "robustness":
        return "robustness"
    return "curves" if name in ON_CURVES else "maps"
