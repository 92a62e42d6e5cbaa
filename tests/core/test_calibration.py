"""Platt's sigmoid, against a general optimiser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from masvm._core.calibration import Sigmoid, bounded


def sigmoid(scores, y, weight, through_zero=False):
    return Sigmoid.fit(scores, y, weight, 1.0 * (weight > 0), through_zero)


def platt_loss(coefs, scores, y, weight):
    plus, minus = (y > 0).sum(), (y < 0).sum()
    target = np.where(y > 0, (plus + 1) / (plus + 2), 1 / (minus + 2))
    logit = coefs[0] + coefs[1] * scores
    return np.average(np.logaddexp(0, logit) - target * logit, weights=weight)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(4, 200),
    signal=st.sampled_from([-1, 0, 1, 50]),
    tails=st.sampled_from([0.5, 2, 30]),
    spread=st.sampled_from([0, 1, 5]),
    through_zero=st.booleans(),
)
def test_no_sigmoid_of_nonnegative_slope_is_likelier(seed, n, signal, tails, spread, through_zero):
    rng = np.random.default_rng(seed)
    y = np.r_[-1, -1, 1, 1, np.where(rng.random(n - 4) < rng.random(), 1.0, -1.0)]
    scores, weight = signal * y + rng.standard_t(tails, n), rng.lognormal(0, spread, n)
    fit, order = sigmoid(scores, y, weight, through_zero), np.argsort(scores)
    median = scores[order][np.argmax(weight[order].cumsum() >= weight.sum() / 2)]
    data = bounded(scores, weight, 0 if through_zero else median), y, weight
    found = [fit.intercept, fit.slope]
    bounds = [(0, 0), (1e-3, None)] if through_zero else [(None, None), (0, None)]
    best = min(minimize(platt_loss, x, data, bounds=bounds, tol=1e-13).fun for x in ([0, 0], found))
    assert fit.slope > 0 == fit.intercept if through_zero else fit.slope >= 0
    assert platt_loss(found, *data) <= best + 1e-8


def test_weights_matter_only_in_proportion():
    rng = np.random.default_rng(0)
    y, weight = np.resize([-1.0, 1.0], 50), rng.random(50)
    scores = y + rng.standard_normal(50)
    fit = sigmoid(scores, y, weight)
    padded = sigmoid(np.r_[scores, 1e9], np.r_[y, -1], np.r_[1e-6 * weight, 0])
    assert (padded.intercept, padded.slope) == pytest.approx((fit.intercept, fit.slope))
    assert fit(np.array([-1e9, fit.score_at(0), 1e9])) == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("majority", [-1, 1])
def test_scores_without_signal_give_the_larger_class(majority):
    y = majority * np.array([1.0, 1, 1, 1, -1, -1])
    for scores in (-y, 1 + 1e-14 * y):
        fit = sigmoid(scores, y, np.ones(6))
        assert (fit.slope, fit.score_at(0)) == (0, -majority * np.inf)


def test_counts_make_weights_count_as_copies():
    rng = np.random.default_rng(0)
    y, copies = np.resize([-1.0, 1.0], 20), rng.integers(1, 4, 20)
    scores = y + rng.standard_normal(20)
    fit = Sigmoid.fit(scores, y, copies, copies, False)
    repeated = sigmoid(scores.repeat(copies), y.repeat(copies), np.ones(copies.sum()))
    assert (fit.intercept, fit.slope) == pytest.approx((repeated.intercept, repeated.slope))


@pytest.mark.parametrize("through_zero", [False, True])
def test_one_wild_score_does_not_flatten_the_sigmoid(through_zero):
    y = np.resize([-1.0, 1.0], 200)
    scores = y + np.random.default_rng(0).standard_normal(200)
    clean = sigmoid(scores, y, np.ones(200), through_zero)
    scores[0] = 99999
    assert sigmoid(scores, y, np.ones(200), through_zero).slope > 0.7 * clean.slope > 1


def test_a_rare_flag_is_not_taken_for_a_wild_score():
    scores = np.r_[np.full(97, -1.0), 1, 1, 1]
    np.testing.assert_array_equal(bounded(scores, np.ones(100), -1), scores)
