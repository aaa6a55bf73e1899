"""How well a model does on frames that it has not seen."""
