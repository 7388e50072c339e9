"""Variance components."""
