"""From columns of numbers, one row a vector, to fields on a grid. Text and arrays that list points end here."""
