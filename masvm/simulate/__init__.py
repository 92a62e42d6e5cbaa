"""Simulation designs with exact risks, and the experiments that run on them."""

from masvm.simulate._asymptotics import optimality
from masvm.simulate._compare import compare
from masvm.simulate._comparison import Comparison
from masvm.simulate._designs import lda, probit
from masvm.simulate._optimality import Optimality
from masvm.simulate._population import GaussianDesign
from masvm.simulate._simplex import RiskSurface, risk_surface

__all__ = [
    "Comparison",
    "GaussianDesign",
    "Optimality",
    "RiskSurface",
    "compare",
    "lda",
    "optimality",
    "probit",
    "risk_surface",
]
