"""Choose a fine-tuned model's baselines, and publish the model with them."""

import logging
import shutil
from functools import partial
from itertools import islice

from tqdm import tqdm

from docxeval.common.files import read_json, write_json
from docxeval.documents.prepared import Prepared
from docxeval.engine.sweep import choose, tally_document
from docxeval.models.checkpoint import CONVENTIONS, Checkpoint
from docxeval.recorded.records import read_records, write_records
from docxeval.settings.config import Precision, SweepSettings
from docxeval.stages import generative, reuse
from docxeval.stages.devices import alone_if_need_be, environment, network_on, own_device
from docxeval.stages.parts import checkpoint_digest, part_path
from docxeval.stages.plan import VERSIONS, Setting, split_repeat

log = logging.getLogger(__name__)


@alone_if_need_be
def run(setting: Setting, sweep: SweepSettings, seed: int, precision: Precision) -> None:
    source = setting.work / "finetuned"
    if generative.named_in(source):
        generative.publish(setting, precision)
        return
    checkpoint, tallies = Checkpoint.load(source), []
    test, count = Prepared(setting.data).split("test"), sweep.documents[checkpoint.task.name]
    with own_device() as device:
        network = network_on(checkpoint, device, precision)
        model = checkpoint_digest(source, setting.work)
        shared = VERSIONS["sweep"], model, sweep.fractions, sweep.repeats, seed, network.fast
        for document in tqdm(islice(test, count), "baselines", min(count, len(test)), leave=False, disable=None):
            path = part_path(setting.work / "sweep", document, shared)
            if not (records := read_records(path) or reuse.records(setting, path)):
                found = network.patiently(partial(tally_document, network, document, sweep, seed))
                write_records(path, records := {"sweep": {"tallies": found}})
            tallies.append(records["sweep"]["tallies"])
        machine = environment(device, network.fast)
    baselines, table = choose(tallies, network.inlets.modalities, sweep)
    log.info("baselines: %s", baselines)

    ignored = shutil.ignore_patterns(".*", "training.json")
    shutil.copytree(source, setting.checkpoint, ignore=ignored, dirs_exist_ok=True)
    write_json(setting.checkpoint / CONVENTIONS, checkpoint.conventions.stored() | {"baselines": baselines})
    record = {
        "dataset": setting.dataset,
        "model": split_repeat(setting.model)[0],
        "task": checkpoint.task.name,
        "architecture": checkpoint.model.config.model_type,
        "box_level": checkpoint.conventions.box_level,
        "baselines": baselines,
        "sweep": table,
        "environment": machine,
    } | network.how_run
    write_json(setting.work / "setting.json", record | read_json(source / "training.json"))
