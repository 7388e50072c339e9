"""The commands for lines and polynomials."""
