"""The model outputs that metrics need: curves, subsets, noise, and re-runs of a method."""
