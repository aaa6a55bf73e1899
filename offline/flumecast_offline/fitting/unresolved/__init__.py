"""What the probes cannot see of the flow, by which the statistics and spectra of a run are made whole."""
