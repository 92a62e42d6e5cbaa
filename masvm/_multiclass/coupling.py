"""Class probabilities from those of every pair: the second method of Wu, Lin and Weng (2004).

With r_ij = P(i | i or j), it minimises the sum of (r_ji p_i - r_ij p_j)^2 subject to sum(p) = 1.
"""

import numpy as np

from masvm._solvers.logistic import logistic
from masvm._util.arrays import Floats

# No pair is taken as certain, so that every class keeps a probability above rounding error.
_MOST_LOG_ODDS = 20.0
_LEAST_PROBABILITY = 1e-15


def couple(log_odds: Floats, k: int) -> Floats:
    """Return k probabilities for each row, given the later class's log-odds in each pair."""
    first, second = np.triu_indices(k, 1)
    log_odds, diagonal = log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS), np.arange(k)
    wins = np.zeros((len(log_odds), k, k))
    wins[:, first, second], wins[:, second, first] = logistic(-log_odds), logistic(log_odds)
    form = -wins * wins.swapaxes(1, 2)
    form[:, diagonal, diagonal] = (wins**2).sum(axis=1)
    # Adding (sum p)^2 moves no minimiser, and makes the form invertible.
    probs = np.linalg.solve(form + 1, np.ones((len(form), k, 1)))[..., 0].clip(_LEAST_PROBABILITY)
    return probs / probs.sum(axis=1, keepdims=True)
