"""Studies of a flow and evaluations of a model, and their reports."""
