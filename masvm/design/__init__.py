"""From the user's frames, formulas and arrays to checked numeric arrays, for every model."""

from masvm.design.build import Design
from masvm.design.encoder import Encoded, Encoder
from masvm.design.inputs import Inputs
from masvm.design.labels import Labels
from masvm.design.names import INTERCEPT, suggestion

__all__ = ["INTERCEPT", "Design", "Encoded", "Encoder", "Inputs", "Labels", "suggestion"]
