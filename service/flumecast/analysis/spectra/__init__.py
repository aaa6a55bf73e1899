"""Power spectra of virtual probes, outputs and channels, and how far the model can be believed in each band."""
