"""Metrics: pure functions of attributions and recorded model outputs."""
