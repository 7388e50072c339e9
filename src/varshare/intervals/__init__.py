"""Summaries in, limits out."""
