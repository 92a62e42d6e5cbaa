"""Older formats. What a released migration computes never changes."""
