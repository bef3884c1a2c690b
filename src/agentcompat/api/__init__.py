"""The public Python functions, which every door calls."""
