"""The standardised problem, its folds, a fitted rule, and how well scores classify."""
