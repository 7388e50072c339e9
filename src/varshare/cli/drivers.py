"""The commands for many predictors or many outcomes."""
