"""Model averaging of linear support vector machines."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# Run from a checkout, this folder hides the installed one, which holds the compiled modules.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from masvm.linear import LinearSVM
    from masvm.model import MASVM
    from masvm.storage import load

__all__ = ["MASVM", "LinearSVM", "load"]

_HOMES = {"MASVM": "model", "LinearSVM": "linear", "load": "storage"}
_SUBMODULES = ("roc", "simulate", "sklearn")


def __getattr__(name: str) -> Any:
    """Import on first use, so that nobody waits for parts or extras that they do not call."""
    if name in _SUBMODULES:
        return importlib.import_module(f"masvm.{name}")
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"masvm.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module 'masvm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
