"""From flows and a recipe to a model."""
