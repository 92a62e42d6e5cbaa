"""Three or more classes, from the fits of every pair."""
