"""Platt's sigmoid, against a general optimiser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from masvm._core.calibration import Sigmoid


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
)
def test_no_sigmoid_of_nonnegative_slope_is_likelier(seed, n, signal, tails, spread):
    rng = np.random.default_rng(seed)
    y = np.r_[-1, -1, 1, 1, np.where(rng.random(n - 4) < rng.random(), 1.0, -1.0)]
    data = signal * y + rng.standard_t(tails, n), y, rng.lognormal(0, spread, n)
    fit = Sigmoid.fit(*data)
    found = [fit.intercept, fit.slope]
    bounds = [(None, None), (0, None)]
    best = min(minimize(platt_loss, x, data, bounds=bounds, tol=1e-13).fun for x in ([0, 0], found))
    assert fit.slope >= 0
    assert platt_loss(found, *data) <= best + 1e-8


def test_weights_matter_only_in_proportion():
    rng = np.random.default_rng(0)
    y, weight = np.resize([-1.0, 1.0], 50), rng.random(50)
    scores = y + rng.standard_normal(50)
    fit = Sigmoid.fit(scores, y, weight)
    padded = Sigmoid.fit(np.r_[scores, 1e9], np.r_[y, -1], np.r_[1e-6 * weight, 0])
    assert (padded.intercept, padded.slope) == pytest.approx((fit.intercept, fit.slope))
    assert fit(np.array([-1e9, fit.midpoint, 1e9])) == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("majority", [-1, 1])
def test_scores_without_signal_give_the_larger_class(majority):
    y = majority * np.array([1.0, 1, 1, 1, -1, -1])
    for scores in (-y, 1 + 1e-14 * y):
        fit = Sigmoid.fit(scores, y, np.ones(6))
        assert (fit.slope, fit.midpoint) == (0, -majority * np.inf)


def test_given_sizes_make_weights_count_as_copies():
    rng = np.random.default_rng(0)
    y, copies = np.resize([-1.0, 1.0], 20), rng.integers(1, 4, 20)
    scores = y + rng.standard_normal(20)
    fit = Sigmoid.fit(scores, y, copies, np.bincount(y > 0, copies))
    repeated = Sigmoid.fit(scores.repeat(copies), y.repeat(copies), np.ones(copies.sum()))
    assert (fit.intercept, fit.slope) == pytest.approx((repeated.intercept, repeated.slope))
