import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from masvm._core.problem import Problem
from masvm._families.penalised.blending import blend
from masvm._families.penalised.paths import make_paths
from masvm._solvers.smooth_fit import SmoothFit


def no_poll():
    pass


def objective(coefs, Z, y, weight, l1, l2):
    margins = y * (coefs[0] + Z @ coefs[1:])
    loss = np.average(np.hypot(2, margins) - margins, weights=weight) / 2
    return loss + np.sum(l1 * np.abs(coefs[1:])) + l2 / 2 * coefs[1:] @ coefs[1:]


def reference(Z, y, weight, l1, l2):
    """L-BFGS-B on the positive and negative parts of the coefficients."""
    A, share = y[:, None] * np.c_[np.ones(len(y)), Z], weight / weight.sum()
    d = A.shape[1]
    l1, l2 = np.r_[0, np.broadcast_to(l1, d - 1)], np.r_[0, np.full(d - 1, l2)]

    def value_and_gradient(parts):
        b = parts[:d] - parts[d:]
        margins = A @ b
        root = np.hypot(2, margins)
        value = share @ (root - margins) / 2 + l1 @ (parts[:d] + parts[d:]) + l2 @ b**2 / 2
        gradient = (share * (margins / root - 1) / 2) @ A + l2 * b
        return value, np.r_[l1 + gradient, l1 - gradient]

    options = {"ftol": 1e-15, "gtol": 1e-10}
    bounds = [(0, None)] * (2 * d)
    parts = minimize(value_and_gradient, np.zeros(2 * d), jac=True, bounds=bounds, options=options)
    return parts.x[:d] - parts.x[d:]


def sample(seed, n, p, kind="normal"):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n, p)) if kind == "heavy" else rng.standard_normal((n, p))
    if kind == "binary":
        X = (X > 1).astype(float)
    if kind == "collinear":
        X = X[:, :1] + 1e-3 * X
    score = X[:, 0] + (kind != "separable") * rng.standard_normal(n)
    y = np.where(score > np.quantile(score, 0.7), 1.0, -1.0)
    return Problem.standardise(X, y, rng.exponential(size=n), np.arange(p + 1))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    n=st.integers(6, 70),
    p=st.integers(1, 20),
    kind=st.sampled_from(["normal", "heavy", "binary", "collinear", "separable"]),
    l1=st.sampled_from([0, 0.002, 0.05]),
    l2=st.sampled_from([1e-5, 1e-2, 3]),
)
def test_objective_matches_an_independent_solver(seed, n, p, kind, l1, l2):
    problem = sample(seed, n, p, kind)
    data = (problem.Z.dense(), problem.y, problem.weight, l1, l2)
    fit = SmoothFit(problem.Z.dense().T.copy(), problem.y, problem.weight, no_poll)
    fit.add(np.arange(p))
    fit.solve(l2, np.full(p, l1) if l1 else None)
    assert objective(fit.coefs, *data) <= objective(reference(*data), *data) * (1 + 1e-4)
    np.testing.assert_allclose(fit.scores, fit.coefs[0] + problem.Z @ fit.coefs[1:], atol=1e-9)


def test_the_null_fit_is_the_best_constant():
    problem = sample(0, 50, 1)
    fit = SmoothFit(problem.Z.dense().T.copy(), problem.y, problem.weight, no_poll)
    best = reference(problem.Z.dense()[:, :0], problem.y, problem.weight, 0, 0)
    assert fit.null == pytest.approx(best[0], abs=1e-6)


def follow(problem, name, weight):
    family = next(f for f in make_paths(problem, (), no_poll) if f.name == name)
    fit = SmoothFit(family.Zt, problem.y, weight, no_poll)
    for _ in family.path([fit]):
        slopes = np.zeros(len(family.Zt))
        slopes[fit.columns] = fit.coefs[1:]
        yield np.r_[fit.coefs[0], family.to_slopes(slopes)]


@pytest.mark.parametrize(("n", "p"), [(30, 80), (80, 10)])
@pytest.mark.parametrize("most_axes", [0, 100])
def test_the_ridge_path_is_a_ridge_fit_of_the_training_rows(n, p, most_axes, monkeypatch):
    monkeypatch.setattr("masvm._families.penalised.paths._MOST_AXES", most_axes)
    problem = sample(1, n, p)
    train = np.arange(n) % 5 > 0
    path = list(follow(problem, "ridge", problem.weight * train))
    data = (problem.Z.dense()[train], problem.y[train], problem.weight[train], 0)
    np.testing.assert_allclose(path[7], reference(*data, max(1, p / n) * 5e-4), atol=2e-3)
    if n > p:
        np.testing.assert_allclose(path[-1], reference(*data, 1e-4 / n), rtol=2e-3)


def test_the_elastic_net_path_overlooks_no_column():
    problem = sample(2, 40, 120)
    data = (problem.Z.dense(), problem.y, problem.weight)
    positive = np.average(problem.y > 0, weights=problem.weight)
    pulls = problem.weight * ((problem.y > 0) - positive) / problem.weight.sum()
    l1 = 0.02 * np.abs(pulls @ problem.Z.dense()).max()
    *_, last = follow(problem, "elastic net", problem.weight)
    np.testing.assert_allclose(last, reference(*data, l1, 2 * l1), atol=2e-3)


def test_a_blend_ignores_noise_and_backward_members():
    rng = np.random.default_rng(3)
    y = rng.choice([-1.0, 1.0], 300)
    scores = rng.standard_normal((3, 300)) + np.outer([0, 1, -2], y)
    multipliers = blend(scores, y, np.ones(300), no_poll).multipliers
    assert (multipliers != 0).tolist() == [False, True, False]


def test_a_blend_is_scaled_for_the_hinge_loss():
    rng = np.random.default_rng(4)
    y = rng.choice([-1.0, 1.0], 4000)
    for shift in (0.2, 1, 2):
        scores = 50 * (shift * y + rng.standard_normal((1, 4000)))
        margins = y * blend(scores, y, np.ones(4000), no_poll)(scores)
        losses = np.maximum(1 - np.outer(np.geomspace(0.1, 10, 41), margins), 0).mean(axis=1)
        assert losses[20] < losses.min() + 0.005


def test_a_barely_separable_sample_does_not_inflate_a_blend():
    scores = np.linspace(-1, 1, 40)[None]
    blended = blend(scores, np.sign(scores[0]), np.ones(40), no_poll)(scores)
    assert 1 < np.abs(blended).max() < 10  # A hard margin would reach 39.
