"""The exact law of one linear rule's score in each class, and its AUC and log loss.

Given the latent t of `_margins`, the score is normal with mean offset + t * gain. So in each class
it is a mixture of normals, over which a quadrature integrates.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from masvm._core.metrics import log_losses
from masvm._util.arrays import Floats
from masvm.simulate._margins import Margins, density

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
# In SDs of one normal: how far its mass reaches, and the width that 16 nodes integrate.
_REACH, _STEP = 8.0, 2.0


@dataclass(frozen=True)
class ScoreLaw:
    """Ascending scores, with a row for the negative class and one for the positive in the rest.

    Attributes
    ----------
    mass : ndarray, shape (2, scores)
        What each score weighs in an expectation.
    below : ndarray, shape (2, scores)
        The probability of a lower score, and half that of the same.
    """

    scores: Floats
    mass: Floats
    below: Floats

    @classmethod
    def of(cls, margins: Margins, rule: int = 0, clipped: bool = False) -> Self:
        """Return the law of one of the rules, whose score may be clipped to [-1, 1]."""
        bound = 1.0 if clipped else np.inf
        means = margins.offset[rule] + margins.t * margins.gain[rule]
        sd = np.sqrt(max(margins.covariance[rule, rule], 0))
        low, high = np.clip([means.min() - _REACH * sd, means.max() + _REACH * sd], -bound, bound)
        if low == high:
            return cls(np.array([low]), np.ones((2, 1)), np.full((2, 1), 0.5))
        by_class = 2 * margins.mass * [margins.t < 0, margins.t > 0]
        steps = int((high - low) / (_STEP * sd)) + 1
        edges, width = np.linspace(low, high, steps, endpoint=False, retstep=True)
        nodes = np.add.outer(edges, (_NODES + 1) * width / 2)
        # Clipping puts all the mass beyond each end on that end.
        under = by_class @ ndtr((low - means[:, None]) / sd)
        over = by_class @ ndtr((means[:, None] - high) / sd)
        mass, below = [under], [under / 2]
        for scores in nodes:
            z = (scores - means[:, None]) / sd
            mass.append(by_class @ density(z) * _WEIGHTS * width / (2 * sd))
            below.append(by_class @ ndtr(z))
        scores = np.r_[low, nodes.ravel(), high]
        return cls(scores, np.hstack([*mass, over]), np.hstack([*below, 1 - over / 2]))

    def auc(self) -> float:
        """Return the probability that a positive row outscores a negative one, ties being half."""
        return float(self.mass[1] @ self.below[0])

    def log_loss(self, probability: Callable[[Floats], Floats]) -> float:
        """Return the expected log loss, given the probability of +1 at each score."""
        positive = probability(self.scores)
        probs = np.column_stack([1 - positive, positive])
        losses = [log_losses(probs, np.full(len(probs), code)) for code in (0, 1)]
        return float(np.sum(self.mass * losses) / 2)
