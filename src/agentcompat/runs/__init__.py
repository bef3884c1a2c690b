"""Plan the matrix, execute its trials, store and resume them."""
