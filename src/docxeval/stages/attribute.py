"""Run every method and finding on a shard's documents."""

from docxeval.analysis.missing import Missing
from docxeval.common.files import write_json
from docxeval.stages.devices import alone_if_need_be
from docxeval.stages.plan import Shard
from docxeval.stages.shards import recorders


@alone_if_need_be
def run(shard: Shard) -> None:
    """A finding that fails here is tried once more by `evaluate`, which reports it."""
    parts = [path.name for _, recorder, path in recorders(shard, Missing()) if not recorder.empty]
    write_json(shard.setting.work / f"attribute/{shard.number}.json", {"parts": parts})
