"""What a command may replace, and how its result takes that place."""
