"""Outer validation: the whole fit, repeated from the raw rows on each of several splits."""
