"""A very small run of the workflow in a folder of its own."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

from docxeval.settings.presets import merge
from docxeval.stages.plan import Plan

DATASET, MODEL, DOCUMENTS = "generated_ser", "bert-tiny", 4
CONFIG = {
    "preset": "quick",
    "datasets": [DATASET],
    "models": [MODEL],
    "methods": ["saliency", "lime"],
    "metrics": ["aopc", "faith_est", "max_sens"],
    "findings": [],
    "timings": False,
    "max_targets": 2,
    "dataset_settings": {DATASET: {"explain": DOCUMENTS, "max_documents": {"train": 48, "validation": 4, "test": 6}}},
    "training": {"ser": {"epochs": 2}},
    "report": {"gallery_documents": 1},
}
WORK = Path("results/quick/work") / DATASET / MODEL
SCORES = WORK / "evaluate/0.parquet"


@dataclass
class Run:
    folder: Path

    def copy(self, folder):
        """With its times and Snakemake's records, so that it is as finished as the original."""
        return Run(shutil.copytree(self.folder, folder))

    def configure(self, **changes):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(merge(CONFIG, changes)))

    def command(self, *arguments, **environment):
        """`docxeval ARGUMENTS`, as the leader of a process group of its own."""
        return subprocess.run(
            [sys.executable, "-c", "from docxeval.cli import main; main()", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def snakemake(self, *arguments, **environment):
        return self.command("run", "--configfile", "config.yaml", "--cores", 1, *arguments, **environment)

    def finish(self, *arguments):
        done = self.snakemake(*arguments)
        assert done.returncode == 0, done.stdout[-4000:]

    def planned(self, *arguments, **environment):
        """The (rule, wildcards) of each job that a run would start."""
        done = self.snakemake("--dry-run", *arguments, **environment)
        assert done.returncode == 0, done.stdout[-4000:]
        jobs = re.findall(r"^(?:local)?rule (\w+):\n((?: .*\n)+)", done.stdout, re.MULTILINE)
        return [(rule, "".join(re.findall(r"wildcards: (.*)", lines))) for rule, lines in jobs]

    def scores(self):
        table = pd.read_parquet(self.folder / SCORES)
        return table.astype(dict.fromkeys(table.select_dtypes("category"), str))

    def parts(self):
        """When each part file was last written."""
        return {path: path.stat().st_mtime_ns for path in sorted((self.folder / WORK / "parts").glob("[!.]*"))}


def assert_same(scores, expected):
    pd.testing.assert_frame_equal(scores.reset_index(drop=True), expected, check_exact=True)


def plan(**changes):
    return Plan(merge(CONFIG, changes))
