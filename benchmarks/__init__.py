"""Measurements too long or too noisy for the tests: speed, coverage and closeness to the truth."""
