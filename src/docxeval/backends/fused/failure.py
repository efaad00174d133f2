"""Tell the fused encoder's own faults from all others, so that plain transformers can take over."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


class FusedError(RuntimeError):
    """It rests on private torch calls and on where transformers keeps its weights, and either may change."""


@contextmanager
def own_faults() -> Iterator[None]:
    try:
        yield
    except (torch.OutOfMemoryError, FusedError):
        raise
    except Exception as error:
        raise FusedError(f"{type(error).__name__}: {error}") from error
