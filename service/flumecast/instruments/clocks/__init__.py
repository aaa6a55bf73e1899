"""From the stamps that instruments write to times that rise, without losing a row."""
