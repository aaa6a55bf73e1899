"""What every report is made of: the page, its tables, and the look of its figures."""
