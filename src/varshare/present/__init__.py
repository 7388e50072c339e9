"""Sentences, tables, charts and pages from neutral descriptions. Knows no estimator."""
