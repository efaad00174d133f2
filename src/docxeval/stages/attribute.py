"""Run every method and finding on a shard's documents."""

from docxeval.files import write_json
from docxeval.stages.plan import Shard
from docxeval.stages.shards import recorders


def run(shard: Shard) -> None:
    parts = []
    for _, recorder, path in recorders(shard):
        if not recorder.empty:
            for spec in shard.methods.values():
                recorder.attribution(spec)
            for name, options in shard.findings.items():
                recorder.finding(name, options)
            if shard.planted:
                recorder.ground_truth(shard.methods, shard.planted)
            parts.append(path.name)
    write_json(shard.setting.work / f"attribute/{shard.number}.json", {"parts": parts})
