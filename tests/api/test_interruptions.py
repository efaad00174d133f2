"""`docxeval explain` loses no finished page to Ctrl-C, a kill, a full disk or a refused page."""

import errno
import os
import re
import signal
import subprocess
import sys

import pytest
from command import explain
from make_pdf import write_pdf

import docxeval
from docxeval.api.page_explainer import PageExplainer
from docxeval.common.errors import InputError
from docxeval.reporting import standalone

KILLED = """
import os, signal
from docxeval import cli
from docxeval.api.page_explainer import PageExplainer
call = PageExplainer.__call__
def die(self, origin, *rest):
    return os.kill(os.getpid(), signal.SIGKILL) if origin["page"] == 3 else call(self, origin, *rest)
PageExplainer.__call__ = die
cli.main()
"""


@pytest.fixture
def command(saved, tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [[f"Total ${number}0", "Name Ada"] for number in range(4)])
    return [saved(), pdf, "--method", "random", "--out", tmp_path / "why"]


@pytest.fixture
def watch(monkeypatch):
    """Lists the pages that are explained. `faults` are raised once each, by page."""
    call = PageExplainer.__call__

    def start(faults=()):
        explained, faults = [], dict(faults)

        def watched(self, origin, *rest):
            if origin["page"] in faults:
                raise faults.pop(origin["page"])
            explained.append(origin["page"])
            return call(self, origin, *rest)

        monkeypatch.setattr(PageExplainer, "__call__", watched)
        return explained

    return start


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def numbers(folder):
    return [page.page for page in docxeval.Explanation.load(folder).pages]


def test_ctrl_c_shows_the_finished_pages_and_the_same_command_goes_on(command, watch, tmp_path):
    out, explained = command[-1], watch({2: KeyboardInterrupt, 4: KeyboardInterrupt})
    for finished in ([1], [1, 2, 3]):
        assert explain(*command).exit_code == 130 and numbers(out) == finished
        assert "Interrupted" in (out / "index.html").read_text()
    assert explain(*command).exit_code == 0 and explained == [1, 2, 3, 4]
    explain(*command[:-1], tmp_path / "at once")
    assert contents(out) == contents(tmp_path / "at once") and len(list(out.iterdir())) == 2


def test_ctrl_c_leaves_an_earlier_whole_result_in_place(command, watch):
    explain(*command)
    before, explained = contents(command[-1]), watch({3: KeyboardInterrupt})
    assert explain(*command, "--seed", 1).exit_code == 130 and contents(command[-1]) == before
    assert explain(*command, "--seed", 1).exit_code == 0 and explained == [1, 2, 3, 4]


@pytest.mark.parametrize("change", ["seed", "file", "model"])
def test_pages_that_were_finished_for_something_else_are_not_taken(command, watch, saved, change):
    explained = watch({3: KeyboardInterrupt})
    explain(*command)
    if change == "file":
        command[1].write_bytes(command[1].read_bytes() + b"\n")
    explain(saved(window=32) if change == "model" else command[0], *command[1:], *["--seed", 1] * (change == "seed"))
    assert explained == [1, 2, 1, 2, 3, 4] and len(list(command[-1].iterdir())) == 2


def test_a_function_in_a_file_is_resumed_until_its_code_changes(command, watch, tmp_path):
    code = "def predict(pages):\n    return [{'a': 0.%d if 'Ada' in page.words else 0.1} for page in pages]\n"
    command[0], explained = f"{tmp_path}/own.py:predict", watch({2: KeyboardInterrupt, 3: KeyboardInterrupt})
    for chance in 8, 9, 9:
        (tmp_path / "own.py").write_text(code % chance)
        explain(*command)
    assert explained == [1, 1, 2, 3, 4]
    assert list(docxeval.Explanation.load(command[-1]).targets["probability"]) == pytest.approx([0.9] * 4)


def test_a_kill_keeps_the_finished_pages_and_leaves_none_in_the_temporary_folder(command, watch, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    arguments = [sys.executable, "-c", KILLED, "explain", *map(str, command)]
    assert subprocess.run(arguments, env=os.environ | {"TMPDIR": str(scratch)}).returncode == -signal.SIGKILL
    assert not [path for path in scratch.rglob("*") if path.is_file()]
    explained = watch()
    assert "had finished 2 pages" in explain(*command).stdout and explained == [3, 4]
    assert numbers(command[-1]) == [1, 2, 3, 4]


def test_a_full_disk_gives_a_message_and_keeps_both_the_old_result_and_the_new_pages(command, watch, monkeypatch):
    def fill(*_):
        yield "<!doctype html>"
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    explain(*command, "--seed", 1)
    before, explained = contents(command[-1]), watch()
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"why: No space left.*pages are kept"):
        patch.setattr(standalone, "render", fill)
        explain(*command)
    assert contents(command[-1]) == before
    assert explain(*command).exit_code == 0 and explained == [1, 2, 3, 4] and contents(command[-1]) != before


def test_a_page_that_the_model_refuses_drops_only_itself(command, watch):
    watch({2: InputError("Not this one.")})
    assert explain(*command).exit_code == 1 and numbers(command[-1]) == [1, 3, 4]
    errors = docxeval.Explanation.load(command[-1]).errors
    assert errors == [{"file": str(command[1]), "page": 2, "error": "Not this one."}]


def test_a_page_that_cannot_be_read_drops_only_itself(command, caplog):
    pdf = write_pdf(command[1], [["Total $80"]] * 3)
    pdf.write_bytes(re.sub(rb"(/Kids ?\[\d+ 0 R )\d", rb"\g<1>3", pdf.read_bytes()))  # a font in place of page 2
    assert explain(*command).exit_code == 1 and numbers(command[-1]) == [1, 3] and "page 2" in caplog.text
    assert len(docxeval.evaluate(command[0], pdf, methods="saliency", metrics="spar").documents) == 2
