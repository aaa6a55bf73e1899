"""The numerics of one flow condition: from inputs to coefficients, and from those to fields."""
