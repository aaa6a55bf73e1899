"""From the lines of live instruments to samples, with an account of every row."""
