"""What the package offers beside `explain` and `evaluate`."""

from importlib.resources import files

import pandas as pd
import pytest
import synthetic
import yaml

import docxeval
from docxeval.analysis import rank_methods
from docxeval.common.files import WORKFLOW
from docxeval.metrics.table import INFO, MetricInfo
from docxeval.stages import collect


def test_the_package_is_typed_and_has_the_version_that_is_cited():
    assert (files("docxeval") / "py.typed").is_file()
    assert docxeval.__version__ == yaml.safe_load((WORKFLOW / "CITATION.cff").read_bytes())["version"]


@pytest.mark.parametrize("better", ["high", "low"])
def test_a_run_with_a_users_metric_is_ranked_the_right_way_round(tmp_path, better):
    metrics, methods = {"aopc": INFO["aopc"], "mine": MetricInfo("complexity", better, "")}, ["lime", "random"]
    table = synthetic.scores("d", "m", methods=methods, metrics=metrics)
    folder = synthetic.setting(tmp_path, "d", "m", table=table, metrics=metrics, show=False)
    collect.run([folder], tmp_path / "scores.parquet")
    for place in folder, tmp_path:
        ranks = rank_methods(pd.read_parquet(place / "scores.parquet").query("metric == 'mine'"), samples=5)
        assert list(ranks.query("on == 'mine'")["method"]) == methods
