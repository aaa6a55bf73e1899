"""From samples to estimates, one stage after another."""
