"""Explain document AI models, and measure which explanations deserve trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from docxeval.common.threads import sleep_when_idle

if TYPE_CHECKING:
    from docxeval.api.explaining import explain
    from docxeval.api.explanation import Explanation
    from docxeval.api.ranking import Evaluation, evaluate
    from docxeval.documents.document import Document

__version__ = "0.1.0"
__all__ = ["Document", "Evaluation", "Explanation", "evaluate", "explain"]

_HOMES = {
    "Document": "documents.document",
    "Evaluation": "api.ranking",
    "Explanation": "api.explanation",
    "evaluate": "api.ranking",
    "explain": "api.explaining",
}

sleep_when_idle()


def __getattr__(name: str) -> Any:
    """Import on first use, since torch takes seconds."""
    if name not in _HOMES:
        raise AttributeError(f"module 'docxeval' has no attribute '{name}'")
    return getattr(import_module(f"docxeval.{_HOMES[name]}"), name)
