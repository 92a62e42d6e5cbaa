"""The user's code, whose variables a formula reads and whose line a warning names."""

import sys
from types import FrameType


def outside_caller() -> tuple[FrameType, int]:
    """Return the nearest frame outside this package, and its `stacklevel` for our caller."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "masvm":
        frame, depth = frame.f_back, depth + 1
    return frame, depth
