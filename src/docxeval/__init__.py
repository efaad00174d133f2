"""Explain document AI models, and measure which explanations deserve trust."""
