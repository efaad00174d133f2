"""The only caller of a model that is being explained: groups, baselines, batching and precision."""
