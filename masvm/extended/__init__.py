"""The extended library: four families of penalised fits, each blended into one candidate."""

from masvm.extended.library import extended_library

__all__ = ["extended_library"]
