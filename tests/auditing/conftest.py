from importlib import import_module

import pytest
import ruled

import docxeval
from docxeval.common.files import WORKFLOW


@pytest.fixture(scope="session")
def shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(WORKFLOW)
        return import_module("benchmarks.shortcuts")


@pytest.fixture(scope="session")
def tagger(shortcuts, tmp_path_factory):
    """A case whose field `invoice` is given away by a word, and the folder of a model that has learnt that."""
    case, folder = shortcuts.Case("ser", "word", "bert", 0), tmp_path_factory.mktemp("tagger")
    shortcuts.train(case, folder)
    return case, folder


@pytest.fixture(scope="session")
def tagged(shortcuts, tagger):
    """Pages, and that model's audit on them."""
    pages = shortcuts.pages(tagger[0], "test", 45)
    return pages, docxeval.audit(tagger[1], pages)


@pytest.fixture(scope="session")
def compared():
    return docxeval.audit(ruled.careless, ruled.pages(48), against=ruled.tolerant)
