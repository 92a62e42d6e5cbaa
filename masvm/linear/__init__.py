"""One linear support vector machine, with or without a penalty."""

from masvm.linear.model import LinearSVM
from masvm.linear.results import LinearSVMResults

__all__ = ["LinearSVM", "LinearSVMResults"]
