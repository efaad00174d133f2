import pandas as pd
import pytest

from docxeval.reporting.exhibits import Shelf
from docxeval.reporting.run_sections import timings

TABLE = pd.DataFrame({"kind": "metric", "name": ["aopc", "infid"], "mode": "all_at_once", "targets": 2, "seconds": 1.5})


@pytest.mark.parametrize(
    ("recorded", "said"),
    [
        ({}, None),
        ({"busy": False}, None),
        ({"busy": True}, "The timings"),
        ({"busy": [True, None]}, "1 of the 2 timings"),
    ],
)
def test_timings_from_a_busy_machine_are_marked(tmp_path, recorded, said):
    table = TABLE.assign(dataset="cord", model="bert", task="ser", device="a CPU", **recorded)
    figure, rows = timings(table, Shelf(tmp_path))
    assert (f"{said} were taken on a busy machine" in figure.caption) if said else "busy" not in figure.caption
    assert ("Machine" in str(rows)) == bool(said)
