"""A sequence of estimates, wherever it comes from: all that statistics, spectra and averages read."""
