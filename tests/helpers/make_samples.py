"""Write a small sample of everything that this release stores, for tests/stages/test_stored_formats.py.

Run `python tests/helpers/make_samples.py` just before a release. It replaces the folder of the present format, so never
run it once that format has been released.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from make_pdf import write_pdf
from workflow_run import DATASET, MODEL, WORK, Run

import docxeval
from docxeval.common.files import FORMAT

OUT = Path(__file__).resolve().parents[1] / f"stages/format_{FORMAT}"
RUN = Path("results/quick")
CHECKPOINT = RUN / "models" / DATASET / MODEL
FINDINGS = ["interactions", "counterfactuals"]


def letter(number):
    label, name = ("paid", "due")[number % 2], ("Ada", "Omar", "Mei")[number % 3]
    words = ["Dear", name, "bill", str(number), "is", label]
    boxes = [(150 * place, 100, 150 * place + 120, 130) for place in range(len(words))]
    return docxeval.Document(str(number), words, boxes, label=label)


def by_word(word, documents):
    chances = [0.9 if word in document.words else 0.1 for document in documents]
    return [{"paid": chance, "due": 1 - chance} for chance in chances]


def first_version(documents):
    return by_word("Ada", documents)


def second_version(documents):
    return by_word("paid", documents)


def make(samples):
    """Every path is relative, so that no file names the machine that made it."""
    run = Run(Path.cwd())
    run.configure(findings=FINDINGS, dataset_settings={DATASET: {"explain": 1}}, training={"ser": {"epochs": 12}})
    run.finish()
    shutil.copytree(RUN / "settings" / DATASET / MODEL, samples / "setting", ignore=shutil.ignore_patterns(".*"))
    for name in "parts", "labels":
        shutil.copytree(WORK / name, samples / name)
    for path, name in [
        (WORK / "evaluate/0.json", "evaluate/0.json"),
        (RUN / "run.json", "run.json"),
        (CHECKPOINT / "docxeval.json", "docxeval.json"),
    ]:
        (samples / name).parent.mkdir(exist_ok=True)
        shutil.copy(path, samples / name)

    pdf = write_pdf(Path("a.pdf"), [["Name Ada", "Total $80"], ["City Lisbon"]], size=(200, 120))
    docxeval.explain(CHECKPOINT, pdf, ["cause_search", "lime"], word="$80", also=FINDINGS).save(samples / "why")
    docxeval.evaluate(CHECKPOINT, pdf, methods="lime", metrics="aopc").save(samples)

    audit = docxeval.audit(first_version, [letter(number) for number in range(48)], against=second_version)
    (samples / "audit.json").write_text(audit.to_json(), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make(Path("samples"))
        shutil.rmtree(OUT, ignore_errors=True)
        shutil.copytree("samples", OUT)
