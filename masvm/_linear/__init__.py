"""`LinearSVM`: one linear support vector machine, with or without a penalty."""
