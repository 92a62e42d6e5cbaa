"""From a problem to a classifier: average, allow for unequal classes, and set the threshold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from masvm._core.calibration import Sigmoid
from masvm._core.metrics import auc
from masvm._core.problem import Problem
from masvm._core.rule import Rule, settle
from masvm._families.interface import Average
from masvm._families.libraries import average
from masvm._families.settings import Settings
from masvm._util.arrays import Floats
from masvm._util.workers import Workers

_NEARLY_ALL = 0.9
_CLEAR_GAIN = 0.05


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
    return settle(y * (fitted.candidates.margins @ fitted.weights), clipped)


def fit_classifier(
    problem: Problem, settings: Settings, workers: Workers, auto_balance: bool
) -> AveragedClassifier:
    """Fit the average, and fit it again with balanced classes if it is all but constant.

    Parameters
    ----------
    problem : Problem
        With any class weights that the user chose.
    auto_balance : bool
        Whether ``class_weight`` is "auto". Otherwise there is one fit, and the threshold is 0.
    """
    fit = _fit_once(problem, settings, workers)
    if not auto_balance:
        return fit
    y, weight = problem.y, problem.sample_weight
    if fit.rule.is_constant(fit.scores, weight):
        if y @ weight:
            del fit  # Two sets of margins would double the peak memory.
            fit = _fit_balanced(problem, settings, workers)
    elif _share_on_one_margin(fit.scores, weight) >= _NEARLY_ALL:
        # One rare flag keeps a rule from being constant, though it ignores every other covariate.
        rival = _fit_balanced(problem, settings, workers)
        if auc(rival.held_out_scores, y, weight) < auc(fit.scores, y, weight) + _CLEAR_GAIN:
            return fit
        fit = rival
    else:
        return fit
    return replace(fit, rule=replace(fit.rule, threshold=fit.sigmoid.midpoint), rebalanced=True)


def _share_on_one_margin(scores: Floats, weight: Floats) -> float:
    on_margin = np.abs(np.abs(scores) - 1) < 1e-8
    return float(np.bincount(scores > 0, weight * on_margin).max() / weight.sum())


def _fit_balanced(problem: Problem, settings: Settings, workers: Workers) -> AveragedClassifier:
    totals = np.bincount(problem.y > 0, problem.sample_weight)
    return _fit_once(problem.with_class_weights(*totals.mean() / totals), settings, workers)


def _fit_once(problem: Problem, settings: Settings, workers: Workers) -> AveragedClassifier:
    fitted = average(problem, settings, workers)
    coefs = fitted.weights @ fitted.candidates.coefs
    clipped = settings.weighting == "select"
    rule = Rule.from_standardised(problem, coefs, fitted.candidates.columns, clipped)
    return AveragedClassifier(problem, fitted, rule, rule.training_scores(problem))
