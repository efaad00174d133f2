"""Explain a user's own model on their own documents, and rank methods on them."""
