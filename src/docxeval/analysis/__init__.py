"""Ranks, tests, agreement and global analyses: tables in, tables out, no torch."""

from docxeval.analysis.compare import paired_difference, rank_methods

__all__ = ["paired_difference", "rank_methods"]
