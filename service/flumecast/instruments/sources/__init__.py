"""Where live lines come from."""
