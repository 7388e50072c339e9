"""Draw a chart with Matplotlib.

Each artist is styled by its own arguments. `rc_context` would be shorter, but it swaps the global
settings while it runs, which other threads would see.
"""
