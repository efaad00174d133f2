"""Figures, tables and pages, with no torch."""
