"""Learns E[Y|X] from a bounded sample, and what that learning costs."""
