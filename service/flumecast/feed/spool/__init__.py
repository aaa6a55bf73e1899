"""What a feed keeps on its own disk, so that a restart of either end loses nothing."""
