"""Refitting a model to a short recording that was taken while its probes logged."""
