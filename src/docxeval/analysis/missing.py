"""Optional analyses, whose failure must not withhold the scores or the report."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

GROUND_TRUTH = "ground truth"


class Missing(list[str]):
    """The names of the optional analyses that failed.

    A report prints these names and never the errors, which may quote a confidential page.
    """

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Run a block. If it fails, log the error, note the name and go on."""
        try:
            yield
        except Exception:
            log.exception("Going on without %s, which failed:", name)
            if name not in self:
                self.append(name)

    def unless_failed(self, name: str, step: Callable[[], object]) -> None:
        """Attempt an analysis on one more page. Once it has failed on any, it is of no use on the others."""
        if name not in self:
            with self.attempt(name):
                step()
