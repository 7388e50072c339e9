"""What the text in a cell means: a number, a date, a label or a missing value."""
