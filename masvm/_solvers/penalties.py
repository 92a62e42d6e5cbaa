"""The concavity of SCAD and MCP, for single slopes and for groups alike."""

from typing import Any

import numpy as np

from masvm._util.checks import between

#: The usual concavities: Fan and Li's for SCAD and Zhang's for MCP.
DEFAULT_CONCAVITY = {"scad": 3.7, "mcp": 3.0}
# At these, the penalty bends as sharply as a standardised squared loss does.
_LEAST_CONCAVITY = {"scad": 2, "mcp": 1}


def concavity(penalty: str | None, value: Any, argument: str) -> float | None:
    """Return the checked `value`, or else the penalty's default: None for a convex penalty."""
    if value is None:
        return DEFAULT_CONCAVITY.get(penalty or "")
    if penalty not in _LEAST_CONCAVITY:
        raise ValueError(
            f"{argument} is the concavity of 'scad' and 'mcp', but penalty={penalty!r}."
        )
    return between(value, argument, _LEAST_CONCAVITY[penalty], np.inf)
