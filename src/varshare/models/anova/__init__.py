"""The analysis of variance of factorial, repeated-measures and mixed designs."""
