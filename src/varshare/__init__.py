"""How much of the variance in Y does X explain?"""

__version__ = "0.1.0"
