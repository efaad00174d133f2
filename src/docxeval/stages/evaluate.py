"""Score every method by every metric on a shard's documents."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from docxeval.analysis.missing import GROUND_TRUTH, Missing
from docxeval.common.errors import InputError, skipping
from docxeval.common.files import atomic, write_json
from docxeval.evaluation.authors import score_as_authors
from docxeval.evaluation.context import score_context
from docxeval.evaluation.recorder import FALLBACK, Recorder, page_keys, truth_keys
from docxeval.findings import source
from docxeval.metrics.registry import resolve_metrics
from docxeval.metrics.table import sample_family
from docxeval.recorded.records import unpack
from docxeval.recorded.scores import SCHEMA, SEED, further_scores, score_table
from docxeval.settings.config import GALLERY, MetricSettings, ProbeSettings
from docxeval.stages import generative, labels
from docxeval.stages.devices import alone_if_need_be
from docxeval.stages.plan import Shard, split_repeat
from docxeval.stages.shards import recorders


@alone_if_need_be
def run(
    shard: Shard, probes: ProbeSettings, metrics: list[str], metric_files: dict[Path, str], scoring: MetricSettings
) -> Missing:
    chosen, setting = resolve_metrics(metrics, metric_files), shard.setting
    (model, seed), parts, missing = split_repeat(setting.model), [], Missing()
    # `authors` comes first, since its runs at nearby inputs serve `corrected` too.
    scorers: dict[str, Callable[..., dict[str, np.ndarray]]] = {"authors": score_as_authors} if shard.authors else {}
    scorers[""] = Recorder.score
    if shard.context_steps:
        scorers["context"] = partial(score_context, steps=shard.context_steps)
    tables = {kind: [SCHEMA.empty_table()] for kind in scorers}
    skipped: dict[str, str] = {}
    fallback: dict[str, str] = {}
    for number, (document, recorder, path) in enumerate(recorders(shard, missing), shard.first):
        if not (methods := recorder.runnable(shard.methods)):
            raise InputError(" ".join([f"No method can explain {setting.model}.", *skipping(recorder.skipped)]))
        due = {
            name: metric
            for name, metric in chosen.items()
            if number < shard.sample.documents(sample_family(name, metric.info), shard.stop)
        }
        for kind, score in scorers.items():
            values = {name: score(recorder, spec, due, probes, scoring) for name, spec in methods.items()}
            tables[kind].append(score_table(setting.dataset, model, document.id, recorder.targets, values))
        skipped |= recorder.skipped
        fallback |= {FALLBACK: unpack(recorder.records[FALLBACK])} if FALLBACK in recorder.records else {}
        if not recorder.empty:
            parts.append(path.name)
            checked = number < shard.sample.documents("robustness", GALLERY)
            for spec in methods.values() if checked else ():  # only the viewer shows these
                missing.unless_failed("the viewer’s checks", partial(recorder.checks, spec))
                missing.unless_failed("the viewer’s noise levels", partial(recorder.noise_level, spec))
    methods = {name: spec for name, spec in shard.methods.items() if name not in skipped}
    usual = setting.work / f"evaluate/{shard.number}.parquet"
    for kind, own in tables.items():
        scores = pa.concat_tables(own)  # a page with nothing to explain has undefined scores for skipped methods too
        if seed is not None:
            scores = scores.append_column(SEED, pa.repeat(seed, len(scores)))
        with atomic(further_scores(usual, kind) if kind else usual) as scratch:
            pq.write_table(scores.filter(pc.field("method").isin(list(methods))), scratch, compression="zstd")
    findings = {name: options for name, options in shard.findings.items() if name not in missing}
    keys = page_keys(methods, shard.noise, probes, findings)
    keys["extras"] |= truth_keys(methods, None if GROUND_TRUTH in missing else shard.planted)
    keys["extras"] |= {source.NAME: source.NAME} if generative.named_in(setting.checkpoint) else {}
    manifest = {
        "parts": parts,
        "keys": keys,
        "further scores": [kind for kind in tables if kind],
        "metrics": {name: asdict(metric.info) for name, metric in chosen.items()},
        "missing": missing,
        "skipped": skipped,
    } | fallback
    if shard.label_targets and labels.NAME not in missing:
        manifest["labels"] = labels.manifest(parts, methods, probes, shard.label_targets)
    write_json(setting.work / f"evaluate/{shard.number}.json", manifest)
    return missing
