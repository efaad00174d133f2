from dataclasses import replace
from functools import cache

import pytest
import tiny


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """The folder of a tiny checkpoint."""

    @cache
    def save(architecture="bert", task="ser", window=64):
        folder = tmp_path_factory.mktemp(f"{architecture}-{task}")
        tiny.checkpoint(architecture, task, window).save(folder)
        return folder

    return save


@pytest.fixture
def page():
    return tiny.documents("ser")[0]


@pytest.fixture
def long_page():
    pages = tiny.documents("ser", 5)
    words, boxes = ([item for page in pages for item in getattr(page, name)] for name in ("words", "boxes"))
    return replace(pages[0], words=words, boxes=boxes, segments=None, tags=None)
