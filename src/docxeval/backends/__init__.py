"""Who runs a model: plain transformers, the fused encoder that accelerates it, or a function of the user's."""
