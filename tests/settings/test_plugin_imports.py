"""A user's method or metric is known by its own code, and by that of the user's files that it imports."""

from pathlib import Path

import pytest

from docxeval.settings.plugins import fingerprint

FILES = {
    "methods/mine.py": "import json, beside\ndef mine():\n    from tools import deep",
    "methods/beside.py": "import mine",
    "tools/__init__.py": "",
    "tools/deep.py": "from .deeper import x",
    "tools/deeper.py": "x = 1",
    "tools/unused.py": "",
}


@pytest.mark.parametrize("edited", FILES)
def test_the_code_of_imported_files_counts(tmp_path, monkeypatch, edited):
    monkeypatch.chdir(tmp_path)
    for name, code in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(code)
    mine = Path("methods/mine.py")
    before = fingerprint(mine)
    Path(edited).write_text(FILES[edited] + "\n# A comment.")
    assert fingerprint(mine) == before
    Path(edited).write_text(FILES[edited] + "\ny = 2")
    assert (fingerprint(mine) == before) == ("unused" in edited)
