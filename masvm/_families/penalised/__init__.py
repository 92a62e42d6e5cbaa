"""Paths of penalised fits with a smooth hinge, each blended into one candidate."""
