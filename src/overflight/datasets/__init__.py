"""Every label format as one value."""
