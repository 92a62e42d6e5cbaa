"""Independent solvers and generated data, shared by the tests."""
