"""The samples of the preset `overnight`: how large they should be, and how near they come to a full run."""
