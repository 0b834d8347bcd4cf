"""What every detector's training shares: the ground in memory, views of it, and scoring."""
