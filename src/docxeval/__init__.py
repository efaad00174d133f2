"""Explain document AI models, and measure which explanations deserve trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from docxeval.common.threads import sleep_when_idle

if TYPE_CHECKING:
    from docxeval.api.explaining import explain
    from docxeval.api.explanation import Explanation
    from docxeval.api.ranking import Evaluation, evaluate
    from docxeval.auditing.result import Audit
    from docxeval.auditing.run import audit
    from docxeval.documents.document import Document

__version__ = "0.2.0"
__all__ = ["Audit", "Document", "Evaluation", "Explanation", "audit", "evaluate", "explain"]

_HOMES = {
    "Audit": "auditing.result",
    "Document": "documents.document",
    "Evaluation": "api.ranking",
    "Explanation": "api.explanation",
    "audit": "auditing.run",
    "evaluate": "api.ranking",
    "explain": "api.explaining",
}

sleep_when_idle()


def __getattr__(name: str) -> Any:
    """Import on first use, since torch takes seconds."""
    if name not in _HOMES:
        raise AttributeError(f"module 'docxeval' has no attribute '{name}'")
    return getattr(import_module(f"docxeval.{_HOMES[name]}"), name)
