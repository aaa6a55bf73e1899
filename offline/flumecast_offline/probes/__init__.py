"""Where the probes go, and what they read while the PIV ran."""
