"""Time the analysis, the report and the viewer on made-up scores of the paper's size.

python benchmarks/report_scale.py FOLDER [--share 0.01]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
import synthetic

# Task, documents and targets per document. With 4 models, 14 methods and 21 metrics they make 80 million rows.
DATASETS = {
    "funsd": ("ser", 50, 400),
    "cord": ("ser", 100, 30),
    "sroie": ("ser", 100, 250),
    "wildreceipt": ("ser", 100, 154),
    "rvl_cdip": ("cls", 1000, 1),
    "tobacco3482": ("cls", 700, 1),
    "doclaynet": ("cls", 1000, 1),
    "docvqa": ("qa", 1000, 2),
}
MODELS = ("bert", "roberta", "lilt", "layoutlmv3")


def make_settings(root: Path, share: float) -> int:
    rows = 0
    for dataset, (task, documents, targets) in DATASETS.items():
        page = synthetic.page(words=400, side=14, targets=[[word] for word in range(targets)])
        for model in MODELS:
            table = synthetic.scores(dataset, model, max(2, round(share * documents)), targets, noise=3, gap=0.05)
            synthetic.setting(root, dataset, model, task, table, [page])
            shutil.rmtree(root / "work")
            rows += len(table)
    return rows


def measure(name: str, code: str) -> None:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", code]).pid, 0)
    assert status == 0
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{name}: {seconds:.0f} s, {cpu:.0f} s of CPU, at most {usage.ru_maxrss / 2**20:.1f} GB")


def browser_cpu() -> float:
    """Seconds so far, which other work on the machine hardly changes."""
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True) if "chrom" in child.name())


def browse(index: Path) -> None:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(index.as_uri())
        painted = tab.wait_for_function("performance.getEntriesByName('first-contentful-paint')[0]?.startTime")
        size = index.stat().st_size + (index.parent / "_files/figures/cost.svg").stat().st_size
        print(f"first page: {size / 1e6:.1f} MB, shown after {painted.json_value() / 1000:.1f} s")
        tab.select_option("[name=document]", "funsd/layoutlmv3/page")
        tab.wait_for_selector('[data-showing="funsd/layoutlmv3/page"]')
        tab.locator(".paper").scroll_into_view_if_needed()
        before = browser_cpu()
        times = tab.evaluate(synthetic.SWITCH_TIMES)
        cpu = 1000 * (browser_cpu() - before) / len(times)
        print(f"switching target: median {statistics.median(times):.0f} ms, {cpu:.0f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1, help="of the paper's documents")
    options = parser.parse_args()
    root = options.folder.resolve()
    print(f"{make_settings(root, options.share):,} rows")
    setup = f"from pathlib import Path; root = Path({str(root)!r}); folders = sorted(root.glob('settings/*/*')); "
    measure("scores.parquet", setup + "from docxeval.stages.collect import run; run(folders, root / 'scores.parquet')")
    measure(
        "analysis and report",
        setup + "from docxeval.reporting.site import combine; combine(folders, root / 'report', {})",
    )
    browse(root / "report/index.html")


if __name__ == "__main__":
    main()
