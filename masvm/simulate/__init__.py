"""Simulation designs with exact risks, and the experiments that run on them."""

from masvm.simulate.designs import GaussianDesign, lda, probit

__all__ = ["GaussianDesign", "lda", "probit"]
