"""One replication of a comparison: a training sample, and the means to score what was fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from masvm._core.metrics import auc, error_rate, log_losses, log_odds, mean_hinge
from masvm._core.rule import Rule
from masvm._util.arrays import Floats, Ints
from masvm.simulate._methods import CodedRows
from masvm.simulate._population import GaussianDesign
from masvm.simulate._scores import ScoreLaw

# A classifier that need not be linear has no exact risk. The paper tests on this many rows.
TEST_ROWS = 10_000
_TEST_CELLS_AT_ONCE = 2**22

Calibration = Callable[[Floats], Floats]


class Measures(NamedTuple):
    """How one fit does on new rows."""

    error: float
    hinge: float
    auc: float
    log_loss: float


@dataclass(frozen=True, eq=False)
class Draw:
    """A new sample from a population, whose risks are exact."""

    design: GaussianDesign
    n: int
    seed: list[int]

    @cached_property
    def training(self) -> CodedRows:
        """The sample to fit."""
        y, X = self.design.sample(self.n, self.seed)
        rarer = min(np.sum(y > 0), np.sum(y < 0))
        if rarer < 2:
            raise ValueError(f"a sample of {self.n} rows has {rarer} in one class: use a larger n")
        return CodedRows(y.astype(float), X, np.arange(X.shape[1] + 1), None)

    def score_rule(self, rule: Rule, probability: Calibration) -> Measures:
        """Measure a linear rule, and the probabilities that its scores give."""
        params = rule.params(self.design.n_columns)
        hinge = self.design.hinge_risk(params, rule.clipped)
        law = ScoreLaw.of(self.design.margins(params), clipped=rule.clipped)
        params[0] -= rule.threshold
        one_class = abs(rule.threshold) >= (1 if rule.clipped else np.inf)
        error = 0.5 if one_class else self.design.error_rate(params)
        return Measures(error, hinge, law.auc(), law.log_loss(probability))

    def score_classifier(self, classifier: Any) -> Measures:
        """Measure a fitted scikit-learn classifier."""
        rng = np.random.default_rng([*self.seed, 1])
        blocks = -(-TEST_ROWS * self.design.n_columns // _TEST_CELLS_AT_ONCE)
        rows = -(-TEST_ROWS // blocks)
        samples = (self.design.sample(rows, rng) for _ in range(blocks))
        return _measure(*np.hstack([[y, *_predictions(classifier, X)] for y, X in samples]))


@dataclass(frozen=True, eq=False)
class Split:
    """Part of a data set to fit, and the rest to test on."""

    data: CodedRows
    in_training: NDArray[np.bool_]

    @classmethod
    def at_random(cls, data: CodedRows, share: float, seed: list[int]) -> Self:
        """Train on `share` of each class's rows, or of the groups that are mostly that class."""
        unit_of: Ints = np.arange(len(data.y)) if data.groups is None else data.groups
        positive = np.bincount(unit_of, data.y) > 0
        shuffled = np.random.default_rng(seed).permutation(len(positive))
        chosen = np.zeros(len(positive), dtype=bool)
        for stratum in (shuffled[positive[shuffled]], shuffled[~positive[shuffled]]):
            chosen[stratum[: int(share * len(stratum) + 0.5)]] = True
        rows = chosen[unit_of]
        if rows.all() or np.bincount(data.y[rows] > 0, minlength=2).min() < 2:
            raise ValueError(
                f"train_size={share:g} must leave rows to test on, and two rows of each class to "
                "train on"
            )
        return cls(data, rows)

    @cached_property
    def training(self) -> CodedRows:
        """The sample to fit."""
        data, rows = self.data, self.in_training
        groups = None if data.groups is None else np.unique(data.groups[rows], False, True)[1]
        return CodedRows(data.y[rows], data.X[rows], data.starts, groups)

    def score_rule(self, rule: Rule, probability: Calibration) -> Measures:
        """Measure a linear rule, and the probabilities that its scores give."""
        rows = ~self.in_training
        scores = rule.score(self.data.X[np.ix_(rows, rule.columns)])
        return _measure(self.data.y[rows], rule.is_positive(scores), scores, probability(scores))

    def score_classifier(self, classifier: Any) -> Measures:
        """Measure a fitted scikit-learn classifier."""
        rows = ~self.in_training
        return _measure(self.data.y[rows], *_predictions(classifier, self.data.X[rows]))


def fit_copy(classifier: Any, training: CodedRows, seed: list[int]) -> Any:
    """Fit a copy of a scikit-learn classifier, seeding whatever part of it has no seed."""
    from sklearn.base import clone

    copy = clone(classifier)
    state = int(np.random.SeedSequence([*seed, 2]).generate_state(1)[0])
    unseeded = [
        name
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    copy.set_params(**dict.fromkeys(unseeded, state))
    # Some classifiers scale their input in place, and the next method needs it as it was.
    return copy.fit(training.X.copy(), training.y.astype(int))


def _predictions(classifier: Any, X: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the classes, scores and probabilities, with NaN for those that it does not give."""
    scores = probs = np.full(X.shape[0], np.nan)
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(X.copy())
    if hasattr(classifier, "predict_proba"):
        probs = classifier.predict_proba(X.copy())[:, 1]
    return classifier.predict(X), scores, probs


def _measure(y: Floats, predicted: NDArray[Any], scores: Floats, probs: Floats) -> Measures:
    weight = np.ones(len(y))
    ranking = next(v for v in (scores, log_odds(probs), 1.0 * predicted) if not np.isnan(v).all())
    return Measures(
        error_rate(predicted > 0, y, weight),
        float(mean_hinge(y * scores, weight)),
        auc(ranking, y, weight),
        float(log_losses(np.column_stack([1 - probs, probs]), (y > 0).astype(np.intp)).mean()),
    )
