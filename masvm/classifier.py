"""From a problem to a classifier: average, allow for unequal classes, and set the threshold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from masvm.arrays import Floats
from masvm.averaging import Average, Settings, average
from masvm.calibration import Sigmoid
from masvm.problem import Problem
from masvm.rule import Rule, settle
from masvm.workers import Workers


@dataclass(frozen=True, eq=False)
class AveragedClassifier:
    """An average of candidates, as one rule.

    Attributes
    ----------
    problem : Problem
        With the class weights that the fit used in the end.
    scores : ndarray, shape (n,)
        The rule's scores of the training rows.
    rebalanced : bool
        Whether ``class_weight="auto"`` turned to balanced weights.
    """

    problem: Problem
    average: Average
    rule: Rule
    scores: Floats
    rebalanced: bool = False

    @cached_property
    def held_out_scores(self) -> Floats:
        """Each row's score by the average of the candidates fitted without it."""
        return held_out_scores(self.average, self.problem.y, self.rule.clipped)

    @cached_property
    def sigmoid(self) -> Sigmoid:
        """Platt's sigmoid, which turns scores into probabilities."""
        return Sigmoid.fit(self.held_out_scores, self.problem.y, self.problem.sample_weight)


def held_out_scores(fitted: Average, y: Floats, clipped: bool) -> Floats:
    """Return the weighted sum of the candidates' held-out scores."""
    return settle(y * (fitted.library.margins @ fitted.weights), clipped)


def fit_classifier(
    problem: Problem, settings: Settings, workers: Workers, auto_balance: bool
) -> AveragedClassifier:
    """Fit the average, and fit it again with balanced classes if it puts every row in one.

    Parameters
    ----------
    problem : Problem
        With any class weights that the user chose.
    auto_balance : bool
        Whether ``class_weight`` is "auto". Otherwise there is one fit, and the threshold is 0.
    """
    fit = _fit_once(problem, settings, workers)
    if not (auto_balance and fit.rule.is_constant(fit.scores, problem.sample_weight)):
        return fit
    totals = np.bincount(problem.y > 0, problem.sample_weight)
    if totals[0] != totals[1]:
        del fit  # Two sets of margins would double the peak memory.
        fit = _fit_once(problem.with_class_weights(*totals.mean() / totals), settings, workers)
    return replace(fit, rule=replace(fit.rule, threshold=fit.sigmoid.midpoint), rebalanced=True)


def _fit_once(problem: Problem, settings: Settings, workers: Workers) -> AveragedClassifier:
    fitted = average(problem, settings, workers)
    coefs = fitted.weights @ fitted.library.coefs
    clipped = settings.weighting == "select"
    rule = Rule.from_standardised(problem, coefs, fitted.library.columns, clipped)
    return AveragedClassifier(problem, fitted, rule, rule.training_scores(problem))
