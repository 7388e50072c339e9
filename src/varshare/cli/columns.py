"""The commands for looking at a file."""
