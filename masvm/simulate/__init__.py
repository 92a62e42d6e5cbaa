"""Simulation designs with exact risks, and the experiments that run on them."""

from masvm.simulate.asymptotics import Optimality, optimality
from masvm.simulate.comparison import Comparison, compare
from masvm.simulate.designs import lda, probit
from masvm.simulate.population import GaussianDesign

__all__ = ["Comparison", "GaussianDesign", "Optimality", "compare", "lda", "optimality", "probit"]
