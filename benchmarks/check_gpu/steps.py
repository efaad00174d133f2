"""The checks. Each gives rows of the table, and raises `Failed` if a long run would not work."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import yaml

from benchmarks import precision
from benchmarks.check_gpu.busy import Span
from benchmarks.check_gpu.pages import write_pages
from docxeval.common.files import WORKFLOW
from docxeval.estimate.replica import BASE
from docxeval.estimate.study import Estimate, estimate, time_models
from docxeval.stages.plan import Plan

DATASET, MODEL = "pages", "layoutlmv3-untrained"  # the architecture that has every modality
STAGES = ("prepare", "finetune", "sweep", "attribute", "evaluate", "timings")  # every other job counts as `report`


class Failed(Exception):
    """The message goes in the table."""


@dataclass
class Row:
    name: str
    result: str
    spans: list[Span] = field(default_factory=list)
    estimated: float | None = None  # seconds
    failed: bool = False


@dataclass(frozen=True)
class Check:
    folder: Path
    on_gpu: bool
    cores: int
    peer: Path | None = None  # the Python of the authors' library

    @property
    def config(self) -> dict[str, Any]:
        """The paper's settings and counts on a few pages; on a CPU, those of `quick`."""
        model: dict[str, Any] = {"architecture": "layoutlmv3", "segment_tasks": []}
        model["size"] = BASE if self.on_gpu else Plan({"preset": "quick"}).settings.model_settings["bert-tiny"].size
        return {
            "preset": "paper" if self.on_gpu else "quick",
            "results_dir": str(self.folder / "results"),
            "datasets": [DATASET],
            "dataset_settings": {DATASET: {"task": "ser", "format": "folder", "path": str(self.folder / DATASET)}},
            "models": [MODEL],
            "model_settings": {MODEL: model},
            "findings": ["interactions", "counterfactuals"],
            "max_targets": 4 if self.on_gpu else 2,
            "timings": True,
            "training": {"ser": {"epochs": 3}},
        }

    def _run(self, name: str, *command: object, cwd: Path) -> int:
        with (self.folder / f"{name}.log").open("w") as log:
            arguments = [sys.executable, "-m", *map(str, command)]
            return subprocess.run(arguments, cwd=cwd, stdout=log, stderr=log, check=False).returncode

    def tests(self) -> list[Row]:
        """Only the files with such tests are collected, since others import what a GPU machine may lack."""
        files = [path for path in (WORKFLOW / "tests").rglob("test_*.py") if re.search(r"\bgpu\b", path.read_text())]
        # The simulated GPU is slow, so a CPU gets only a few of the tests.
        chosen = ["-m", "gpu"] if self.on_gpu else ["-k", "simulated and (occlusion or trial)"]
        report = self.folder / "tests.xml"
        status = self._run("tests", "pytest", *sorted(files), *chosen, f"--junitxml={report}", cwd=WORKFLOW)
        if not report.exists():
            raise Failed("pytest did not start; see tests.log")
        total, skipped = (int(ElementTree.parse(report).find("testsuite").get(name)) for name in ("tests", "skipped"))
        if status or skipped == total:
            raise Failed(f"{(self.folder / 'tests.log').read_text().splitlines()[-1].strip('= ')}; see tests.log")
        return [
            Row("GPU tests", f"{total - skipped} pass, {skipped} skip" + ", on a simulated GPU" * (not self.on_gpu))
        ]

    def workflow(self) -> list[Row]:
        counts = {"train": 64 if self.on_gpu else 32, "validation": 4, "test": 3 if self.on_gpu else 2}
        write_pages(self.folder / DATASET, counts, across=3 if self.on_gpu else 1)
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config))
        options = ["--configfile", "config.yaml", "--cores", self.cores, "--resources", "gpu=1"]
        if self._run("workflow", "snakemake", "--snakefile", WORKFLOW / "Snakefile", *options, cwd=self.folder):
            rules = re.findall(r"^Error in rule (\w+)", (self.folder / "workflow.log").read_text(), re.MULTILINE)
            raise Failed(f"{', '.join(dict.fromkeys(rules)) or 'it'} stopped; see workflow.log")
        root = Plan(self.config).settings.root
        scores = pd.read_parquet(root / "scores.parquet").value
        if scores.notna().mean() < 0.9:
            raise Failed(f"{scores.isna().sum()} of {len(scores)} scores are undefined")
        used = json.loads((root / "settings" / DATASET / MODEL / "setting.json").read_text())["environment"]
        return [Row("workflow", f"{len(scores)} scores and a report, in {used['precision']}")]

    def float16(self) -> list[Row]:
        root = Plan(self.config).settings.root
        exact, reduced = (
            precision.map_ranks(precision.recorders(root, f"{DATASET}/{MODEL}", each, count=3, head_scale=1))
            for each in ("float32", "float16")
        )
        return [Row("float16 against float32", judge(precision.correlations(exact, reduced)))]

    def stages(self) -> list[Row]:
        """A row for each stage of the workflow's run, with the times from Snakemake's records of its jobs."""
        spans, expected = defaultdict(dict), self._estimate(self.config)
        for path in filter(Path.is_file, (self.folder / ".snakemake/metadata").rglob("*")):
            job = json.loads(path.read_text())  # there is one for each output
            stage = job["rule"] if job["rule"] in STAGES else "report"
            start, end = spans[stage].get(job["job_hash"], (job["starttime"], job["endtime"]))
            spans[stage][job["job_hash"]] = min(start, job["starttime"]), max(end, job["endtime"])
        rows = [Row("estimate of that run", "each stage is below")]
        for stage in (*STAGES, "report"):
            row = Row(f"  {stage}", "", list(spans[stage].values()), _seconds(expected, stage))
            row.result = f"took {sum(end - start for start, end in row.spans) / row.estimated:.2f} of the estimate"
            rows.append(row)
        return rows

    def against_peer(self) -> list[Row]:
        """The GPU's rows of `make bench`. A missed goal fails nothing, since goals are for one kind of GPU."""
        if not self.on_gpu or self.peer is None or not self.peer.is_file():
            reason = "`make bench DEVICE=cuda` installs it" if self.on_gpu else "it needs a GPU"
            return [Row("against the authors' library", f"skipped; {reason}")]
        out = self.folder / "benchmarks.csv"
        options = ["--device", "cuda", "--peer-python", self.peer.absolute(), "--out", out]
        if self._run("peer", "benchmarks.peer", *options, cwd=WORKFLOW):
            raise Failed("the benchmark stopped; see peer.log")
        ratios = [f"{each.case} {each.ratio:.1f}x" for each in pd.read_csv(out).itertuples()]
        return [Row("against the authors' library", ", ".join(ratios))]

    def long_run(self) -> list[Row]:
        preset = self.config["preset"]
        whole = self._estimate({"preset": preset})
        training, ocr = _seconds(whole, "finetune"), _seconds(whole, "ocr")
        rest = sum(cost.seconds for cost in whole.costs.values()) - training - ocr
        hours = [f"{seconds / 3600:.3g}" for seconds in (rest, training, ocr)]
        return [Row(f"estimate of {preset}", "{} hours, {} more of fine-tuning, {} core-hours of OCR".format(*hours))]

    def _estimate(self, config: dict[str, Any]) -> Estimate:
        plan = Plan(config)
        return estimate(plan, time_models(plan, self.cores), self.cores)


def _seconds(whole: Estimate, stage: str) -> float:
    return sum(cost.seconds for (_, name), cost in whole.costs.items() if name == stage)


def judge(correlations: dict[str, float]) -> str:
    """Each method's maps must agree with float32's. An undefined correlation is no agreement."""
    worst = min(correlations, key=lambda name: np.nan_to_num(correlations[name], nan=-1))
    text = f"mean correlation {fmean(correlations.values()):.4f}; worst {correlations[worst]:.3f}, {worst}"
    if not correlations[worst] >= precision.LEAST_CORRELATION:
        raise Failed(f"{text}; set precision=float32")
    return text
