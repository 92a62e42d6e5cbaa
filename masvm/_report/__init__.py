"""Tables and plots. They are given values, and never a results object."""
