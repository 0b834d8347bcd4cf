"""Score results against labels."""
