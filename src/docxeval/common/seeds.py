"""Random draws that depend on what they are for, and on nothing else."""

import hashlib
import json

import numpy as np

Seed = tuple[int, str]  # the run's seed, and a name for the page


def digest(*parts: object) -> str:
    """A short, stable name for any JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def generator(*purpose: object) -> np.random.Generator:
    """A generator of its own for a purpose such as (seed, document, "subsets")."""
    return np.random.default_rng(int(digest(*purpose), 16))
