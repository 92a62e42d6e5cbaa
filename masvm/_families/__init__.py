"""Families of candidates, the libraries that they form, and the weights that average them."""
