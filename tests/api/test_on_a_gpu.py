"""The commands on a GPU, with the check of an explanation and the attention bias, which no stage runs."""

import numpy as np
import tiny

import docxeval
from docxeval.engine.network import Network
from docxeval.estimate import speed


def test_explain_gives_what_it_gives_on_the_cpu(gpu, saved, page):
    choices = {"word": 0, "also": ["interactions", "counterfactuals"]}
    ours, truth = (
        docxeval.explain(saved("layoutlmv3"), page, ["feature_ablation", "cause_search"], device=device, **choices)
        for device in (gpu, "cpu")
    )
    assert ours.targets.passed.tolist() == truth.targets.passed.tolist()
    scores = [each.to_frame().query("method == 'feature_ablation'").score for each in (ours, truth)]
    assert np.corrcoef(*scores)[0, 1] > 0.99


def test_the_estimate_times_every_kind_of_work(gpu):
    network = Network(tiny.checkpoint("layoutlmv3", "ser"), gpu, batch_tokens=128)
    found = speed.measure(network, [12], network.checkpoint.model.config.input_size, batch_size=2)
    assert min(found.at(12)[kind] for kind in ("fast", "fine", "gradient", "score")) > 0 < found.gradient_bytes
