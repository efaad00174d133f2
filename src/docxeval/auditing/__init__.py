"""Audit a model over many pages: where it is wrong, what it relies on, and what will break it."""
