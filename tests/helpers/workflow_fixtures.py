import pytest
import torch
from threadpoolctl import threadpool_limits
from workflow_run import Run

from docxeval.engine.network_game import NetworkGame
from docxeval.stages import devices


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A run that nothing disturbed. Tests change only copies of it."""
    run = Run(tmp_path_factory.mktemp("finished"))
    run.configure()
    run.finish()
    return run


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    """Jobs run in this process get one CPU thread, as the workflow's did, since anything else rounds differently."""
    copy, threads = finished.copy(tmp_path / "run"), torch.get_num_threads()
    monkeypatch.chdir(copy.folder)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(devices, "expects_gpu", lambda: False)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield copy
    torch.set_num_threads(threads)


@pytest.fixture
def empty(tmp_path):
    run = Run(tmp_path)
    run.configure()
    return run


@pytest.fixture
def inputs_run(monkeypatch):
    """The size of every batch that goes through a model being explained, on whichever copy of a game."""
    sizes, odds = [], NetworkGame.odds

    def counted(self, parts, *rest):
        sizes.append(len(parts["text"]))
        return odds(self, parts, *rest)

    monkeypatch.setattr(NetworkGame, "odds", counted)
    return sizes
