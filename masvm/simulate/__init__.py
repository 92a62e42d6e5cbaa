"""Simulation designs with exact risks, and the experiments that run on them."""

from masvm.simulate._asymptotics import Optimality, optimality
from masvm.simulate._comparison import Comparison, compare
from masvm.simulate._designs import lda, probit
from masvm.simulate._population import GaussianDesign

__all__ = ["Comparison", "GaussianDesign", "Optimality", "compare", "lda", "optimality", "probit"]
