import clarabel
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from masvm._solvers.l2_path import L2Solver

KINDS = ["continuous", "binary", "collinear", "separable", "rare", "heavy", "repeated"]


def sample(kind, n, p, rng):
    X = rng.standard_t(1.5 if kind == "heavy" else 30, size=(n, p))
    if kind == "binary":
        X = 1.0 * (X > 0.5)
    if kind == "collinear":
        X[:, p // 2 :] = X[:, : p - p // 2] + rng.choice([0, 1e-5]) * rng.normal(size=(n, 1))
    if kind == "repeated":
        X = X[rng.integers(n // 3, size=n)]
    X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    score = X[:, :3].sum(axis=1) + (kind != "separable") * 2 * rng.normal(size=n)
    y = np.where(score > (4 if kind == "rare" else 0), 1.0, -1.0)
    y[:2] = 1, -1
    return X, y


def objective(X, y, weight, alpha, coefs):
    loss = np.maximum(1 - y * (coefs[0] + X @ coefs[1:]), 0)
    return np.average(loss, weights=weight) + alpha / 2 * coefs[1:] @ coefs[1:]


def interior_point(X, y, weight, alpha):
    n, p = X.shape
    rows, slack = y[:, None] * np.column_stack([np.ones(n), X]), sparse.eye(n)
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-12
    solver = clarabel.DefaultSolver(
        sparse.diags(np.r_[0, np.full(p, alpha), np.zeros(n)], format="csc"),
        np.r_[np.zeros(1 + p), weight / weight.sum()],
        -sparse.bmat([[rows, slack], [None, slack]], format="csc"),
        np.r_[-np.ones(n), np.zeros(n)],
        [clarabel.NonnegativeConeT(2 * n)],
        options,
    )
    return np.array(solver.solve().x[: 1 + p])


def check_path(X, y, weight, alphas):
    for alpha, coefs in zip(alphas, L2Solver(X, y).path(weight, alphas), strict=True):
        best = objective(X, y, weight, alpha, interior_point(X, y, weight, alpha))
        assert objective(X, y, weight, alpha, coefs) <= best + 1e-9


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from(KINDS),
    st.integers(6, 60),
    st.sampled_from([1, 3, 12, 40, 90]),
    st.sampled_from([0, 1, 5]),
    st.integers(0, 10**6),
)
def test_paths_are_optimal(kind, n, p, spread, seed):
    rng = np.random.default_rng(seed)
    X, y = sample(kind, n, p, rng)
    weight = np.exp(spread * rng.normal(size=n)) * np.r_[1, 1, rng.random(n - 2) > 0.1]
    check_path(X, y, weight, 10 ** rng.uniform(-8, 4, size=3))


@pytest.mark.parametrize("kind", KINDS)
def test_tall_paths_are_optimal(kind):
    rng = np.random.default_rng(0)
    X, y = sample(kind, 2500, 4, rng)
    check_path(X, y, np.r_[1.0, 1, rng.integers(3, size=2498)], [0.1, 1e-4])


@pytest.mark.parametrize("shape", [(80, 5), (30, 200)])
def test_coefficients_match_and_do_not_depend_on_the_path(shape):
    X, y = sample("continuous", *shape, np.random.default_rng(1))
    weight, solver = np.ones(len(y)), L2Solver(X, y)
    alone = solver.path(weight, [0.05])[0]
    np.testing.assert_allclose(alone, interior_point(X, y, weight, 0.05), atol=1e-7)
    np.testing.assert_allclose(solver.path(weight, [9, 1, 0.05])[-1], alone, atol=1e-9)


def test_a_tied_intercept_is_the_middle_one():
    X, y = np.array([[-1.0], [0], [1], [4]]), np.array([-1.0, -1, 1, 1])
    intercept, slope = L2Solver(X, y).path(np.ones(4), [100])[0]
    assert slope == pytest.approx(6 / 4 / 100)
    assert intercept == pytest.approx(-1.5 * slope)


def test_a_constant_optimum_has_slopes_of_exactly_zero():
    X, y = np.random.default_rng(2).normal(size=(200, 3)), np.repeat([1.0, -1], [20, 180])
    np.testing.assert_array_equal(L2Solver(X, y).path(np.ones(200), [0.01]), [[-1, 0, 0, 0]])
