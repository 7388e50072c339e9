"""The answer of `anova`."""
