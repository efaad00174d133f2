"""What a test may need beyond Python. Without it the test skips visibly, except in CI, where it fails."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest


def _require(found, what):
    if not found:
        (pytest.fail if os.environ.get("DOCXEVAL_REQUIRE_ALL") else pytest.skip)(f"needs {what}")
    return found


def program(name):
    """The path of a program such as tesseract or chromium."""
    return _require(shutil.which(name), f"{name} on PATH")


def folder(variable):
    """The folder that DOCXEVAL_DATA (real datasets) or DOCXEVAL_CASES (awkward files) names."""
    return Path(_require(os.environ.get(variable), f"the folder that {variable} names"))


def hub():
    """Pretrained models, which DOCXEVAL_HUB=1 allows the tests to download."""
    _require(os.environ.get("DOCXEVAL_HUB"), "pretrained models (set DOCXEVAL_HUB=1)")


def module(name):
    """A module that only some tests use, such as Playwright's."""
    _require(find_spec(name.partition(".")[0]), f"the module {name}")
    return import_module(name)
