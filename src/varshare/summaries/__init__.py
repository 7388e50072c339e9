"""Mergeable sums over batches, and their compiled kernels."""
