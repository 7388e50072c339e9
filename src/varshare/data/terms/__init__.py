"""Columns that are computed from others, batch by batch: transforms and interactions."""
