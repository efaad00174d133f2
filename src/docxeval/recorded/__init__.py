"""What is kept about a page once the model has run: the explained page, its arrays and its scores."""
