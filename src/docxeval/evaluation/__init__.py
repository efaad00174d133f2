"""Run methods and probes for the metrics, each only once."""
