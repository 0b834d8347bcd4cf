"""Write and draw results."""
