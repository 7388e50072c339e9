"""Formulas: their text, the terms that it stands for, and how a call takes them."""
