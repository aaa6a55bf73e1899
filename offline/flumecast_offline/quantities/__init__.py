"""The outputs that a recipe defines, and their true values in frames."""
