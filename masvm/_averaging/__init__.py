"""`MASVM`: the model, its results, diagnostics and bootstrap."""
