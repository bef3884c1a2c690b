"""What an agent did, counted from its transcript in the same way for every CLI. No model is asked."""
