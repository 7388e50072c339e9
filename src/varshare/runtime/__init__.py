"""Threads, compilation, progress and output files: what every layer needs of the machine."""
