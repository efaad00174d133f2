"""Go through a shard's documents, keeping what is recorded about each."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from tqdm import tqdm
from transformers import AutoConfig

from docxeval.analysis.missing import GROUND_TRUTH, Missing
from docxeval.documents.document import Document
from docxeval.documents.prepared import Prepared
from docxeval.engine.explainer import Explainer
from docxeval.engine.game import Game
from docxeval.engine.precision import resolve_precision
from docxeval.evaluation.authors import authors_recorder
from docxeval.evaluation.recorder import Recorder
from docxeval.models.checkpoint import Checkpoint
from docxeval.recorded.records import read_records, write_records
from docxeval.settings.protocols import as_authors
from docxeval.stages import generative, labels, reuse
from docxeval.stages.devices import network_on, own_device
from docxeval.stages.parts import checkpoint_digest, part_path
from docxeval.stages.plan import VERSIONS, Shard

log = logging.getLogger(__name__)


def load_explainer(shard: Shard, device: str) -> Explainer:
    if named := generative.named_in(shard.setting.checkpoint):
        return Explainer(generative.open_generative(named, device, shard.precision), shard.seed, shard.max_targets)
    network = network_on(Checkpoint.load(shard.setting.checkpoint), device, shard.precision)
    return Explainer(network, shard.seed, shard.max_targets, *shard.noise, Prepared(shard.setting.data).split("train"))


def documents_of(shard: Shard) -> list[Document]:
    documents = Prepared(shard.setting.data).split("test")[shard.first : shard.stop]
    if generative.named_in(shard.setting.checkpoint):
        return [generative.with_whole_page(shard.setting, document) for document in documents]
    return documents


def _explain(recorder: Recorder, shard: Shard, missing: Missing) -> None:
    methods = recorder.runnable(shard.methods)
    for spec in methods.values() if shard.authors else ():  # here they share their passes with the others
        authors_recorder(recorder).attribution(as_authors(spec))
    recorder.source()
    for name, options in shard.findings.items():
        missing.unless_failed(name, partial(recorder.finding, name, options))
    if shard.planted:
        missing.unless_failed(GROUND_TRUTH, partial(recorder.ground_truth, methods, shard.planted))


def recorders(shard: Shard, missing: Missing) -> Iterator[tuple[Document, Recorder, Path]]:
    """Each document's recorder, with its attributions and findings, and its part file.

    What the caller adds is stored before the next document begins. A lost part is made whole by either stage.
    Findings that fail are noted in `missing`.
    """
    with own_device() as device:
        explainer = cache(partial(load_explainer, shard, device))
        precision = resolve_precision(shard.precision, device, AutoConfig.from_pretrained(shard.setting.checkpoint))
        model = checkpoint_digest(shard.setting.checkpoint, shard.setting.work)
        shared = VERSIONS["attribute"], VERSIONS["evaluate"], model, shard.seed, shard.max_targets, precision

        def play(document: Document) -> Game | None:
            return explainer().game(document)

        def play_labels(document: Document) -> list[Game]:
            return explainer().games_by_label(document, shard.label_targets)

        name = f"{shard.setting.dataset}/{shard.setting.model}"
        for document in tqdm(documents_of(shard), name, leave=False, disable=None):
            path = part_path(shard.setting.work / "parts", document, shared)
            records = read_records(path)
            known = set(records)
            records = records or reuse.records(shard.setting, path)
            recorder = Recorder(partial(play, document), shard.noise, records)
            if recorder.empty:
                log.warning("%s gives the model nothing to explain; its scores are undefined", document.id)
            else:
                _explain(recorder, shard, missing)
                if count := shard.label_targets:
                    given = path, count, recorder.runnable(shard.methods), partial(play_labels, document)
                    missing.unless_failed(labels.NAME, partial(labels.explain, *given))
            yield document, recorder, path
            if new := records.keys() - known:
                write_records(path, records)
                log.info("%s: computed %d of %d records", document.id, len(new), len(records))
