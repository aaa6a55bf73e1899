"""Many files at once: which of them are recordings, which are frames of one, and which are strays."""
