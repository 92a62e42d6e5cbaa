"""What `MASVM` and `LinearSVM` share before a fit."""
