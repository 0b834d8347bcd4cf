"""Our own detector: a cheap first look that proposes, and a second look at each candidate."""
