"""Saved fits: the archive, the values that it holds, and migrations from older formats."""
