"""The sampling variance of an unpenalised fit, by the sandwich of Koo, Lee, Kim and Park (2008).

With a = (1, x), the fit is asymptotically normal with covariance H^-1 G H^-1 / n. Here
G = E[1(margin < 1) a a'] is the variance of the loss's gradient, and H = E[delta(1 - margin) a a']
is its curvature, which exists only if margins have a density at 1.
"""

import numpy as np

from masvm._core.problem import Problem
from masvm._util.arrays import Floats, Ints

_ON_MARGIN = 1e-7
# Silverman's 0.9 is made for a whole density. It oversmooths here, and intervals come out short.
_BANDWIDTH = 0.7
_SINGULAR = 1e-11
_MOST_COLUMNS = 10_000


def hessian(A: Floats, margins: Floats, weight: Floats) -> Floats:
    """Estimate H with a Gaussian kernel, from a fit's design `A` = (1, x) and its own margins.

    The fit puts a row exactly on the margin for each coefficient. Those rows say nothing of the
    density there, so they are left out.
    """
    share, distance = weight / weight.sum(), margins - 1
    order = np.argsort(distance)
    lower, upper = distance[order[np.searchsorted(share[order].cumsum(), [0.25, 0.75])]]
    spread = np.sqrt(share @ (distance - share @ distance) ** 2)
    if upper - lower > _ON_MARGIN:
        spread = min(spread, (upper - lower) / 1.34)
    width = max(_BANDWIDTH * spread * (share @ share) ** 0.2, _ON_MARGIN)
    density = np.exp(-((distance / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
    rows = A * np.sqrt(share * density * (np.abs(distance) > _ON_MARGIN))[:, None]
    return rows.T @ rows


def obstacle(problem: Problem, margins: Floats, groups: Ints | None) -> str | None:
    """Say why the sandwich does not apply to this fit, or return None if it does."""
    used = problem.weight > 0
    units = np.flatnonzero(used) if groups is None else groups[used]
    distance, size = margins[used] - 1, 1 + np.count_nonzero(problem.scale)
    n, on_margin = len(np.unique(units)), np.abs(distance) <= _ON_MARGIN
    if distance.min() >= -_ON_MARGIN:
        return "the classes are separable"
    if on_margin.mean() * n > 2 * size + np.sqrt(n) or np.ptp(np.abs(margins[used])) <= _ON_MARGIN:
        return (
            f"{on_margin.sum()} rows lie exactly on the margin, so scores have no density there, "
            "as happens when the fit is constant or rests on discrete covariates"
        )
    if n <= size:
        return f"there are no more {'rows' if groups is None else 'groups'} than coefficients"
    if len(problem.scale) > _MOST_COLUMNS:
        return f"the design has over {_MOST_COLUMNS:,} columns"
    return None


def covariance(problem: Problem, margins: Floats, groups: Ints | None) -> Floats:
    """Return the covariance of (intercept, slopes) in the data's units.

    Weights are taken as sampling weights, whose scale does not matter, and `groups` as independent
    clusters. A coefficient that the rows near the margin do not identify gets NaN.
    """
    varying = np.flatnonzero(problem.scale)
    A = np.column_stack([np.ones(len(margins)), problem.Z.take(varying).dense()])
    curvatures, axes = np.linalg.eigh(hessian(A, margins, problem.weight))
    known = curvatures > _SINGULAR * curvatures[-1]
    # Row j turns standardised coefficients along the axes into coefficient j in the data's units.
    loadings = problem.in_units(axes.T, varying).T
    # A row on the margin has a multiplier between 0 and 1, whose square is about 1/3 on average.
    pull = np.select([margins < 1 - _ON_MARGIN, margins <= 1 + _ON_MARGIN], [1, np.sqrt(1 / 3)])
    A *= (pull * problem.y * problem.weight / problem.weight.sum())[:, None]
    if groups is not None:
        count = np.count_nonzero(np.bincount(groups, problem.weight))
        A = np.column_stack([np.bincount(groups, column) for column in A.T])
        A *= np.sqrt(count / (count - 1))
    influence = A @ (axes[:, known] / curvatures[known] @ loadings[:, known].T)
    result = influence.T @ influence
    size = np.linalg.norm(loadings, axis=1)
    unknown = np.linalg.norm(loadings[:, ~known], axis=1) >= 1e-4 * size
    result[unknown] = result[:, unknown] = np.nan
    whole, used = np.full((1 + len(problem.scale),) * 2, np.nan), np.append(0, 1 + varying)
    whole[np.ix_(used, used)] = result
    return whole
