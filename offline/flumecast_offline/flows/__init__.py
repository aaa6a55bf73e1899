"""One condition's recordings, mended and decomposed."""
