"""The targets that are drawn for the analyses by label."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import tiny
from workflow_run import DATASET, DOCUMENTS, MODEL

from docxeval.models.tasks import field_name

FOLDER = Path("results/quick/settings") / DATASET / MODEL


def test_every_label_is_drawn_from_all_windows_with_its_weight():
    pages = tiny.documents("ser", 4)
    joined = {name: [each for page in pages for each in getattr(page, name)] for name in ("words", "boxes", "tags")}
    page, explainer = replace(pages[0], **joined), tiny.explainer(tiny.checkpoint(window=32), max_targets=1)
    predicted = explainer.network.read(page).prediction
    counts, games = Counter(map(field_name, predicted)), explainer.games_by_label(page, 3)
    targets = [target for game in games for target in game.targets]
    assert len(games) > 2
    assert all(target.label == predicted[target.words[0]] for target in targets)
    for label, count in counts.items():
        weights = [target.weight for target in targets if field_name(target.label) == label]
        assert (len(weights), sum(weights)) == (min(count, 3), pytest.approx(count))


def test_a_setting_states_each_labels_count(finished):
    labels, shares, first = (
        pd.read_parquet(finished.folder / FOLDER / f"{name}.parquet")
        for name in ("labels", "modalities", "modalities_first_window")
    )
    assert labels.scored.sum() == 2 * DOCUMENTS
    assert labels.targets.between(1, DOCUMENTS).all() and (labels.predicted >= labels.targets).all()
    own = shares.query("method == 'saliency' and label != ''")
    assert dict(zip(own.label, own.targets, strict=True)) == dict(zip(labels.label, labels.targets, strict=True))
    pooled = (table.query("label == ''").reset_index(drop=True) for table in (shares, first))
    pd.testing.assert_frame_equal(*pooled)
