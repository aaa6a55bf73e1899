"""Where a field's values lie."""
