"""Where a pixel lies on Earth."""
