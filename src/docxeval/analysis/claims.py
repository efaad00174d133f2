"""The paper's main claims, in our words, each with the rule that a run is held to."""

from docxeval.analysis import checks
from docxeval.analysis.checks import among, between, correlation, places
from docxeval.analysis.ranks import OVERALL
from docxeval.analysis.verdicts import Check, Claim

METHODS, METRICS, COST, MODELS = "Which methods lead", "Which metrics agree", "What it costs", "What models rely on"

_GRADIENTS = "SAL and GBP are absolute, and GBP and DL apply their rules to GELU, which Captum skips."
_ATTENTION = "RA and AR are scored on all groups; the authors count only the modalities that attention covers."
_LIME = "LIME fits standardised outputs; unscaled, many of its maps are empty and look simple."
_POOLING = "Ranks within settings are correlated; the authors' code correlates pooled values."
_SCALE = "By default infid fits no scale; the authors' fitted scale makes all methods look alike."
_FIVE = "aopc abpc faith_est faith_corr_40 suf"

# fmt: off
CLAIMS = [
    Claim(METHODS, "5.1, 6.1", "OCC, RA and IG are the best methods over all criteria.",
          places("OCC RA IG", [OVERALL], 1, 3), _ATTENTION),
    Claim(METHODS, "6.1", "OCC is among the most faithful methods.", places("OCC", ["faithfulness"], 1, 3)),
    Claim(METHODS, "5.1", "OCC, RA, FA and IG are the four most faithful methods.",
          places("OCC RA FA IG", ["faithfulness"], 1, 4), _ATTENTION),
    Claim(METHODS, "5.1", "OCC and FA lead on faith_est and mon_corr.",
          places("OCC FA", ["faith_est", "mon_corr"], 1, 2)),
    Claim(METHODS, "5.1, 6.1", "The basic gradient methods, SAL, GBP, IxG and DL, rank low.",
          places("SAL GBP IxG DL", [OVERALL], 8, 13), _GRADIENTS),
    Claim(METHODS, "5.1", "IG and KS come closest to completeness.", places("IG KS", ["compl"], 1, 2)),
    Claim(METHODS, "6.1", "Neither OCC nor RA is complete.",
          checks.cell_means("compl", "OCC RA", "Mean compl is over 0.01, per setting and method.", lambda m: m > 0.01)),
    Claim(METHODS, "5.1", "LIME and OCC lead on non_sens.", places("LIME OCC", ["non_sens"], 1, 2),
          f"Zero attribution is a share of the total, and not an absolute value. {_LIME}"),
    Claim(METHODS, "5.1", "LIME, RA, OCC and FA give the simplest maps.",
          places("LIME RA OCC FA", ["complexity"], 1, 4), f"{_LIME} {_ATTENTION}"),
    Claim(METHODS, "6.1", "OCC's maps are simpler than IG's.", checks.ahead("OCC", "IG", "complexity")),
    Claim(METHODS, "5.1, 6.1", "KS does poorly on everything but completeness.",
          places("KS", ["faithfulness", "complexity", "robustness"], 8, 13)),
    Claim(METHODS, "5.1", "The attention methods, AR and RA, are the most robust.",
          places("AR RA", ["robustness"], 1, 2),
          "Sensitivity is of weighted scores, and a sampling method keeps its seed, which hides its noise."),

    Claim(METRICS, "5.1, 6.1", "Many differences in rank are not significant.", checks.separated(None, 0.5)),
    Claim(METRICS, "5.1", "mon is 0 most of the time.",
          checks.cell_means("mon", "", "Its mean over methods is under 0.5, per setting.", lambda m: m < 0.5)),
    Claim(METRICS, "5.1", "infid hardly tells methods apart.", checks.separated("infid", 1 / 3), _SCALE),
    Claim(METRICS, "5.1, 5.2", "The three levels of faith_corr rank methods alike, and so do those of sens_n.",
          correlation(among("faith_corr_20 faith_corr_40 faith_corr_60") + among("sens_n_20 sens_n_40 sens_n_60"),
                      0.7, 1), _POOLING),
    Claim(METRICS, "5.2, 6.1", "aopc, abpc, faith_est, faith_corr and suf agree strongly.",
          correlation(among(_FIVE), 0.7, 1),
          f"{_POOLING} suf is measured from f(x), so abpc is aopc minus suf plus a term that all methods share."),
    Claim(METRICS, "5.2", "sens_n agrees moderately with aopc and its like.",
          correlation(between("sens_n_40", _FIVE), 0.4, 0.75), f"{_POOLING} sens_n fits no scale by default."),
    Claim(METRICS, "5.2, 6.1", "mon does not agree with aopc and its like.",
          correlation(between("mon", _FIVE), -1, 0.3), _POOLING),
    Claim(METRICS, "5.2, 6.1", "infid does not agree with aopc and its like.",
          correlation(between("infid", _FIVE), -1, 0.3), f"{_POOLING} {_SCALE}"),
    Claim(METRICS, "5.2, 6.1", "ent_comp, s_comp and spar agree moderately.",
          correlation(among("ent_comp s_comp spar"), 0.4, 0.75), _POOLING),
    Claim(METRICS, "5.2, 6.1", "eff_comp barely agrees with the other complexity metrics.",
          correlation(between("eff_comp", "ent_comp s_comp spar"), -1, 0.3), _POOLING),
    Claim(METRICS, "5.1", "max_sens and avg_sens rank methods alike.", correlation(among("max_sens avg_sens"), 0.7, 1)),

    Claim(COST, "5.3", "Explaining all targets at once speeds OCC up by about their number.",
          checks.speedup("OCC", "The speed-up over Captum is at least half the number of targets, per setting.",
                         lambda gain, targets: gain >= targets / 2)),
    Claim(COST, "5.3, 6.1", "Gradient methods gain little from it, about 1.5 to 1.7 times.",
          checks.speedup("SAL DL IG", "The speed-up is from 1 to 3, per setting and method.",
                         lambda gain, _: gain.between(1, 3))),
    Claim(COST, "5.3", "With many targets, metrics that remove groups in order cost more than those that do not.",
          Check("aopc, abpc and suf take longer on average than faith_corr, sens_n, faith_est and infid, per setting.",
                checks.ordered_metrics_cost_more)),
    Claim(COST, "6.1", "RA is far cheaper than OCC and IG.",
          Check("It needs at most a tenth of the passes of either, per setting.", checks.attention_is_cheapest)),

    Claim(MODELS, "6.1", "By OCC, classifiers that see the image rely on it most.",
          checks.image_share("cls", "No modality has a larger share of the top groups, per setting.",
                             lambda rows: rows["image"] >= rows[["text", "position", "layout"]].max(axis=1))),
    Claim(MODELS, "6.1", "By OCC, the image hardly matters for entities.",
          checks.image_share("ser", "Its share of the top groups is under 10%, per setting.",
                             lambda rows: rows["image"] < 0.1)),
    Claim(MODELS, "5.5, 6.1", "By OCC, an entity depends more on its row than on its column.",
          Check("Horizontal locality exceeds vertical, per setting.", checks.rows_over_columns)),
    Claim(MODELS, "5.5, 6.1", "IG spreads its scores further over the page than OCC and RA do.",
          Check("IG has the largest spread of the three, per setting.", checks.gradients_spread)),
    Claim(MODELS, "6.1", "Stop words dominate the top words.",
          Check("Merged, they are OCC's most frequent top word, per setting and label.", checks.stop_words_lead)),
    Claim(MODELS, "6.1", "IG, OCC and RA tell different stories about the same model.",
          Check("Two of them differ by 20 points or more in a modality's share, per setting. Attention gives "
                "position no score, which alone can open such a gap.", checks.methods_disagree)),
]
# fmt: on
