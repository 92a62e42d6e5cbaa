"""From the user's frames, formulas and arrays to checked numeric arrays, for every model."""

from masvm._design.design import Design
from masvm._design.encoder import Encoder
from masvm._design.imputation import ImputationWarning
from masvm._design.inputs import Inputs
from masvm._design.labels import Labels
from masvm._design.names import INTERCEPT

__all__ = ["INTERCEPT", "Design", "Encoder", "ImputationWarning", "Inputs", "Labels"]
