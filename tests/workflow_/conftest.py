import pytest
from workflow_run import Run

from docxeval.engine.game import Game


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A run that nothing disturbed. Tests change only copies of it."""
    run = Run(tmp_path_factory.mktemp("finished"))
    run.configure()
    run.finish()
    return run


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    copy = finished.copy(tmp_path / "run")
    monkeypatch.chdir(copy.folder)
    return copy


@pytest.fixture
def empty(tmp_path):
    run = Run(tmp_path)
    run.configure()
    return run


@pytest.fixture
def inputs_run(monkeypatch):
    """The size of every batch that goes through a model being explained, on whichever copy of a game."""
    sizes, odds = [], Game.odds

    def counted(self, parts, *rest):
        sizes.append(len(parts["text"]))
        return odds(self, parts, *rest)

    monkeypatch.setattr(Game, "odds", counted)
    return sizes
