"""From probe readings to coefficients."""
