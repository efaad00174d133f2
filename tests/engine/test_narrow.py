"""Outside the engine, a game is only its groups, targets and values."""

import re
from pathlib import Path

import docxeval


def test_nothing_outside_the_engine_reaches_into_a_game():
    package = Path(docxeval.__file__).parent
    reaching = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        if re.search(r"\bgame\.(network|features|readout|backend)\b", path.read_text())
    }
    assert reaching == {"engine"}
