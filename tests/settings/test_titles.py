import pytest

from docxeval.common.errors import InputError
from docxeval.settings.plugins import resolve_method
from docxeval.settings.titles import own_methods


def described(**table):
    return own_methods({name: resolve_method(name, table).model_dump(mode="json") for name in ["lime", *table]})


def test_a_users_method_is_called_what_its_file_says(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("@method('Alone', 'games', short='AL')\ndef alone(game): ...\ndef bare(game): ...")
    alone = {"use": f"{file}:alone"}
    assert described(a=alone, b={"use": f"{file}:bare"}, narrow={"use": "occlusion"}) == {
        "a": {"title": "Alone", "family": "games", "short": "AL"},
        "narrow": {"title": "narrow", "family": "perturbation", "short": ""},
    }
    assert [own["title"] for own in described(a=alone, b=alone).values()] == ["a", "b"]
    file.write_text("@method(TITLE)\ndef alone(game): ...")
    with pytest.raises(InputError, match=r"mine\.py.*plain values"):
        described(a=alone)
