"""Sentences and tables for a paper, in APA style: as plain text, Markdown or LaTeX."""
