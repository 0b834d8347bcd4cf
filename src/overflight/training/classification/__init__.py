"""Scene networks, and how they learn."""
