"""What every job's options share: a seed, and being given as keywords or in a file."""
