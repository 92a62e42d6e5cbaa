import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from masvm._core.problem import Problem
from masvm._families.nested.screening import FILTERS, filter_scores


def scores(X, y, method, weights=None, starts=None):
    starts = np.arange(X.shape[1] + 1) if starts is None else np.array(starts)
    problem = Problem.standardise(X.astype(float), y, np.ones(len(y)), starts)
    return filter_scores(problem, method, weights or [np.ones(len(y))])


def by_definition(x, y, method):
    if method == "kolmogorov":
        return stats.ks_2samp(x[y > 0], x[y < 0]).statistic
    if method == "mean_variance":
        return np.mean(
            [
                sum(np.mean(y == c) * (below[y == c].mean(0) - below.mean(0)) ** 2 for c in (-1, 1))
                for below in (x[:, None] <= x, x[:, None] >= x)
            ]
        )
    quartile = 4 * (stats.rankdata(x) - 0.5) // len(x)
    table = stats.contingency.crosstab(quartile, y).count
    return sum(stats.entropy(table.sum(axis)) for axis in (0, 1)) - stats.entropy(table.ravel())


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.filterwarnings("ignore:ks_2samp")
@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), n=st.integers(6, 50), levels=st.sampled_from([1, 2, 5, 10**6]))
def test_weighted_scores_equal_the_definition_on_repeated_rows(method, seed, n, levels):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(levels, size=(n, 3)), np.r_[1.0, -1.0, rng.choice([-1.0, 1.0], n - 2)]
    counts = [np.r_[1, 2, rng.integers(4, size=n - 2)] for _ in range(3)]
    expected = [[by_definition(x.repeat(c), y.repeat(c), method) for x in X.T] for c in counts]
    np.testing.assert_allclose(scores(X, y, method, [c / 7 for c in counts]), expected, atol=1e-12)


@pytest.mark.parametrize("method", FILTERS)
def test_ties_in_rows_sorted_by_label_are_no_signal(method):
    y = np.repeat([-1.0, 1.0], 40)
    X = np.column_stack([np.tile([0, 1], 40), np.ones(80), np.tile([0, 0, 0, 5], 20)])
    np.testing.assert_array_equal(scores(X, y, method), 0)


@pytest.mark.parametrize("method", FILTERS)
def test_a_factor_scores_the_same_under_any_coding(method):
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=120)
    y = np.where(level % 2 + rng.normal(size=120) > 0.5, 1.0, -1.0)
    dummies = np.eye(4)[level]
    X = np.hstack([dummies[:, 1:], dummies[:, :3], dummies])
    (found,) = scores(X, y, method, starts=[0, 3, 6, 10])
    assert found[0] > 0
    np.testing.assert_allclose(found, found[0])


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("levels", [3, 25])
def test_noise_factors_rank_like_noise_columns_and_real_ones_above_both(method, levels):
    rng = np.random.default_rng(1)
    n, each = 200, 200
    codes = rng.integers(levels, size=(n, each + 1))
    y = np.where(2 * (codes[:, -1] % 2) + rng.normal(size=n) > 1, 1.0, -1.0)
    X = np.hstack([rng.normal(size=(n, each)), np.eye(levels)[codes][..., 1:].reshape(n, -1)])
    starts = np.r_[:each, each + (levels - 1) * np.arange(each + 2)]
    (found,) = scores(X, y, method, starts=starts)
    columns, factors = found[:each], found[each:-1]
    assert 0.35 < np.mean(factors[:, None] > columns) < 0.65
    assert np.mean(factors > np.quantile(columns, 0.95)) < 0.08
    assert found.argmax() == 2 * each


@pytest.mark.parametrize("method", FILTERS)
def test_rows_of_weight_zero_are_left_out_of_wide_terms(method):
    rng = np.random.default_rng(2)
    level = np.r_[3, 3, rng.integers(3, size=58)]
    X, y = np.eye(4)[level][:, 1:], np.where(level + rng.normal(size=60) > 1, 1.0, -1.0)
    weighted = scores(X, y, method, [1.0 * (level < 3)], starts=[0, 3])
    np.testing.assert_allclose(weighted, scores(X[2:, :2], y[2:], method, starts=[0, 2]))
