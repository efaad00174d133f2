"""Figures 7 and 8: time methods and metrics from nothing, with the device to themselves."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import torch
from captum import attr

from docxeval.common.files import atomic
from docxeval.common.load import OtherLoad
from docxeval.documents.prepared import Prepared
from docxeval.engine.cost import PASSES, Shape, Work, times
from docxeval.engine.game import Game
from docxeval.evaluation.recorder import Recorder
from docxeval.methods import attribute
from docxeval.methods.captum import run_captum
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import INFO
from docxeval.probes.cost import attribute_work, evaluate_work
from docxeval.settings.config import MetricSettings, ProbeSettings
from docxeval.settings.plugins import MethodSpec
from docxeval.stages.devices import device_name, gpu_to_itself, own_device
from docxeval.stages.plan import Shard
from docxeval.stages.shards import documents_of, load_explainer

IN_CAPTUM = {  # the class, and its name and ours for the number of samples
    "occlusion": (attr.Occlusion, "", ""),
    "lime": (attr.Lime, "n_samples", "samples"),
    "saliency": (attr.Saliency, "", ""),
    "deeplift": (attr.DeepLift, "", ""),
    "integrated_gradients": (attr.IntegratedGradients, "n_steps", "steps"),
}


def cost(shape: Shape, methods: Mapping[str, MethodSpec], probes: ProbeSettings, compared: bool) -> Work:
    """Each metric alone on occlusion; where methods are `compared`, ours twice and Captum's once for each target."""
    occlusion = [methods["occlusion"]]
    work = sum((evaluate_work(shape, occlusion, [name], probes) for name in INFO), attribute_work(shape, occlusion))
    for spec in methods.values() if compared else ():
        single = attribute_work(replace(shape, targets=1), [spec])
        work += times(2, attribute_work(shape, [spec])) + Work(float32=shape.targets * sum(single[k] for k in PASSES))
    return work


def _seconds(work: Callable[[], object]) -> float:
    """Every result comes back to the CPU, so the device has finished when the work returns."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(shard: Shard, probes: ProbeSettings, scoring: MetricSettings) -> None:
    setting, rows = shard.setting, []
    metrics, occlusion = resolve_metrics(INFO), shard.methods["occlusion"]
    with gpu_to_itself(), own_device() as device:
        explainer = load_explainer(shard, device)
        task = Prepared(setting.data).summary["task"]
        games: list[Game] = [game for game in map(explainer.game, documents_of(shard)) if game is not None]
        load = OtherLoad()
        for game in games:
            recorder = Recorder(game.replace, shard.noise)
            recorder.score(occlusion, {"mon_corr": metrics["mon_corr"]}, probes, scoring)  # also a warm-up
            start = {key: recorder.records[key] for key in ("page", recorder.key(occlusion))}
            for name, metric in metrics.items():
                alone = Recorder(game.replace, shard.noise, dict(start))
                seconds = _seconds(partial(alone.score, occlusion, {name: metric}, probes, scoring))
                rows.append(("metric", name, "all_at_once", game.n_targets, seconds))
            for name, spec in shard.methods.items() if task == "ser" else ():
                kind, option, ours = IN_CAPTUM[name]
                options = {option: spec.options[ours]} if option else {}
                attribute(game.replace(), spec)  # a warm-up
                together = _seconds(partial(attribute, game.replace(), spec))
                # Captum keeps float32 activations, so it may need smaller batches. Only the try that fits is timed.
                apart = game.patiently(partial(_seconds, partial(run_captum, kind, game.replace(), **options)))
                rows.append(("method", name, "all_at_once", game.n_targets, together))
                rows.append(("method", name, "one_at_a_time", game.n_targets, apart))
        name, busy = device_name(device), load.crowds(torch.get_num_threads() if device == "cpu" else 1)
    table = pd.DataFrame(rows, columns=["kind", "name", "mode", "targets", "seconds"])
    table = table.groupby(["kind", "name", "mode"], as_index=False, sort=False).mean()
    with atomic(setting.root / "timings" / setting.dataset / f"{setting.model}.parquet") as scratch:
        table.assign(dataset=setting.dataset, model=setting.model, task=task, device=name, busy=busy).to_parquet(
            scratch
        )
