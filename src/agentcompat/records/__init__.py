"""What we store: attempts, verdicts, trials and runs."""
