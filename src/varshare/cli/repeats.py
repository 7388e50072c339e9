"""The commands for twins and repeated measures."""
