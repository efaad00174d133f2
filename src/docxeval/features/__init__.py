"""What can be removed from a page, and how: embeddings, image patches, and parts of the page itself."""
