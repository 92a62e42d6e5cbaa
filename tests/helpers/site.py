"""The site's runner of notebooks, which the tests share."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "docs" / "_ext"))

import notebooks

__all__ = ["notebooks"]
