"""Least-squares SVMs with Gaussian kernels."""
