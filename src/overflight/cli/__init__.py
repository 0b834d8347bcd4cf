"""Turn arguments into calls, and show the outcome."""
