"""From a formula's text to expressions on the data's columns."""
