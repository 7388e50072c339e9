"""The `anova` call: its terms, its two kinds of design, and its refusals."""
