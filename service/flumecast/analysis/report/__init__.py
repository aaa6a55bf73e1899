"""The report of `flumecast analyse`: one page, its tables, and a NetCDF file of its fields and spectra."""
