"""Pages with their words, boxes and images, and the readers that produce them."""
