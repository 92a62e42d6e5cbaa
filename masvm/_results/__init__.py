"""What the results of every classifier share."""
