"""Penalised fits in which each numeric column has a curve."""
