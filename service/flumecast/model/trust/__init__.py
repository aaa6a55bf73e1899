"""How far the samples can be trusted, and why not."""
