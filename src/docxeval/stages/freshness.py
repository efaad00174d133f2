"""Which of a run's outputs no longer hold, where Snakemake's dates and params cannot tell."""

from pathlib import Path
from typing import Any

from docxeval.common.files import read_json
from docxeval.recorded.scores import further_scores
from docxeval.stages import unrecorded
from docxeval.stages.fingerprint import Source
from docxeval.stages.plan import Plan
from docxeval.stages.provenance import Provenance
from docxeval.stages.recipes import recipe
from docxeval.stages.withdraw import exposed


class Freshness:
    """What planning finds out about a run's outputs. Each source is looked at once, when a job first needs it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._jobs: dict[Path, tuple[str, dict[str, str]]] = {}  # each output's rule and wildcards
        self._reasons: dict[Path, str | None] = {}
        self._contents: dict[Path, str | None] = {}

    def outdated(self, rule: str, output: Path, **wildcards: str) -> str | None:
        """Why an output that is there must be made again, if it must."""
        if output not in self._jobs:
            self._jobs[output] = rule, wildcards
            self._reasons[output] = self._reason(rule, output, wildcards)
        return self._reasons[output]

    def missing(self) -> list[str]:
        """The optional analyses that the outputs lack now, named as a report names them."""
        names = (
            f"{name} ({job['dataset']} / {job['model']})" if "model" in job else name
            for output, (rule, job) in self._jobs.items()
            for name in _failed(rule, output)
        )
        return sorted(set(names))

    def _reason(self, rule: str, output: Path, wildcards: dict[str, str]) -> str | None:
        wanted, settings = recipe(self.plan, rule, output, **wildcards), self.plan.settings
        # A folder is first read by a job, so that planning a new run takes no time and writes nothing.
        sources = {name: source for name, source in wanted.sources.items() if output.exists() or source.known()}
        contents = {name: content for name, source in sources.items() if (content := self._content(source))}
        if not output.exists():
            return None
        if rule == "record" and not settings.report.show_documents and exposed(settings.root / "report"):
            return "the report has pages that may show documents"
        if failed := _failed(rule, output):
            return f"these failed last time: {', '.join(failed)}"
        if rule == "summarise" and (lack := self._lack(output, **wildcards)):
            return f"it lacks {lack}"
        if rule == "evaluate":
            kinds = self.plan.further_scores(wildcards["dataset"])
            if lacking := [kind for kind in kinds if not further_scores(output, kind).exists()]:
                return f"it lacks these scores: {', '.join(lacking)}"
        if made := Provenance.of(output):
            changed = _differing(made.values, wanted.values) + _differing(made.contents, contents)
        elif rule == "ocr":
            return self.outdated("prepare", settings.root / "data" / wildcards["dataset"], dataset=wildcards["dataset"])
        else:
            changed = unrecorded.changes(self.plan, rule, wanted, **wildcards)
        return f"these have changed: {', '.join(changed)}" if changed else None

    def _content(self, source: Source) -> str | None:
        if source.store not in self._contents:
            self._contents[source.store] = source.refresh()
        return self._contents[source.store]

    def _lack(self, folder: Path, dataset: str, model: str) -> str | None:
        timings = ["timings.parquet"] if (dataset, model) in self.plan.timed else []
        paths = [folder / name for name in ("setting.json", "scores.parquet", *timings)]
        paths += [further_scores(folder / "scores.parquet", kind) for kind in self.plan.further_scores(dataset)]
        if absent := ", ".join(path.name for path in paths if not path.exists()):
            return absent
        seeds = self.plan.settings.seeds  # an older folder's provenance does not state them
        return "these seeds" if seeds and read_json(paths[0])["values"].get("seeds") != seeds else None


def _failed(rule: str, output: Path) -> list[str]:
    if not output.exists():
        return []
    if rule == "timings":
        return [] if output.stat().st_size else ["timings"]
    return (Provenance.of(output) or Provenance()).missing


def _differing(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Only what both state is compared, since an output that is older than its provenance states little."""
    return [name for name in now if name in before and before[name] != now[name]]
