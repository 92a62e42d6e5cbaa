"""Exact risks against Monte Carlo, dense algebra and general-purpose optimisers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from scipy.linalg import toeplitz

from masvm.simulate import lda, probit

DESIGNS = [
    probit(6),
    probit(5, beta=[2.0, 0.0, -1.0], rho=-0.7),
    probit(3, beta=[]),
    lda(7, 7, 1.5, observed=5),
    lda(8, 5, 3.0),
    lda(6, 1, 0.5),
]
each_design = pytest.mark.parametrize("design", DESIGNS, ids=repr)
quick = settings(max_examples=40, derandomize=True, deadline=None)


def random_rules(design, count, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, design.n_columns + 1))
    return design.population_params().to_numpy() + noise


@each_design
def test_risks_match_monte_carlo(design):
    y, X = design.sample(200_000, 0)
    for rule in random_rules(design, 3):
        margin = y * (rule[0] + X @ rule[1:])
        for exact, losses in [
            (design.hinge_risk(rule), np.maximum(1 - margin, 0)),
            (design.hinge_risk(rule, clipped=True), 1 - margin.clip(-1, 1)),
            (design.error_rate(rule), margin < 0),
        ]:
            assert exact == pytest.approx(losses.mean(), abs=4 * stats.sem(losses))


@pytest.mark.parametrize("slope", [0.1, 1.1, 30.0])
def test_quadrature_matches_direct_integration(slope):
    def loss(x):
        score, chance = 0.3 + 2 * x, stats.norm.cdf(slope * x)
        return (chance * max(1 - score, 0) + (1 - chance) * max(1 + score, 0)) * stats.norm.pdf(x)

    expected = integrate.quad(loss, -10, 10, points=[-0.65, 0, 0.35], epsabs=1e-12)[0]
    assert probit(1, beta=[slope]).hinge_risk([0.3, 2.0]) == pytest.approx(expected, abs=1e-9)


def test_model_2_is_the_papers():
    design = probit(6)
    y, X = design.sample(100_000, 1)
    np.testing.assert_allclose(np.cov(X.T), toeplitz(0.4 ** np.arange(6)), atol=0.02)
    chance = stats.norm.cdf(1.1 * X[:, :4].sum(axis=1))
    assert np.mean(y[chance > 0.7] == 1) == pytest.approx(chance[chance > 0.7].mean(), abs=0.005)
    assert design.bayes_error == pytest.approx(0.104, abs=5e-4)


def test_model_1_is_the_papers():
    y, X = lda(7, 5, 2.0).sample(200_000, 1)
    sigma, mu = np.eye(7), np.r_[np.ones(5), 0, 0]
    sigma[:5, :5] = toeplitz(0.5 ** np.arange(5))
    r = 1 - 2.0 / np.sqrt(mu @ np.linalg.solve(sigma, mu))
    assert y.mean() == pytest.approx(0, abs=0.01)
    for label, mean in [(1, mu), (-1, r * mu)]:
        np.testing.assert_allclose(X[y == label].mean(axis=0), mean, atol=0.015)
        np.testing.assert_allclose(np.cov(X[y == label].T), sigma, atol=0.02)


@pytest.mark.parametrize("design", [probit(3000), lda(400, 5, 0.5), lda(7, 7, 3.0)], ids=repr)
def test_population_rule_attains_the_bayes_error(design):
    assert design.error_rate(design.population_params()) == pytest.approx(design.bayes_error)


def test_unobserved_covariates_keep_the_bayes_error_out_of_reach():
    design = lda(7, 7, 2.0, observed=5)
    assert design.sample(3, 0)[1].shape == (3, 5)
    assert design.bayes_error == pytest.approx(0.1587, abs=5e-5)
    assert design.error_rate(design.population_params()) > design.bayes_error + 0.02


@pytest.mark.parametrize("design", [DESIGNS[i] for i in (0, 1, 3, 4)], ids=repr)
@pytest.mark.parametrize("terms", [["x1"], ["x5", "x1", "x3"]])
def test_population_params_minimise_the_risk(design, terms):
    params = design.population_params(terms)
    assert list(params.index) == ["Intercept", *terms]
    found = optimize.minimize(
        lambda values: design.hinge_risk(pd.Series(values, params.index)),
        np.full(len(params), 0.5),
        tol=1e-7,
    )
    np.testing.assert_allclose(params, found.x, atol=1e-4)


def test_candidates_with_little_or_no_signal():
    assert not lda(10, 5, 2.0).population_params(["x9"]).any()
    assert not probit(3, beta=[]).population_params().any()
    design = probit(2000)
    for far in ["x30", "x700", "x812", "x2000"]:
        assert design.hinge_risk(design.population_params([far])) == pytest.approx(1)


@each_design
def test_constant_rules(design):
    for intercept, risk in [(0.0, 1.0), (1.0, 1.0), (-3.0, 2.0)]:
        rule = pd.Series({"Intercept": intercept})
        assert design.hinge_risk(rule) == pytest.approx(risk)
        assert design.error_rate(rule) == pytest.approx(0.5)


@quick
@given(st.sampled_from(DESIGNS), st.integers(1, 12), st.integers(0, 999), st.booleans())
def test_no_weights_beat_the_best(design, count, seed, awkward):
    rng = np.random.default_rng(seed)
    rules = random_rules(design, count, seed)
    if awkward:
        rules = np.vstack([rules * 10 ** rng.uniform(-1, 4, (count, 1)), rules[:1], 0 * rules[:1]])
    best = design.best_weights(rules).to_numpy()
    assert best.min() >= 0
    assert best.sum() == pytest.approx(1)
    far = np.vstack([np.eye(len(rules)), rng.dirichlet(np.ones(len(rules)), 20)])
    others = np.vstack([best + step * (far - best) for step in (1, 1e-2, 1e-4)])
    assert design.hinge_risk(best @ rules) <= design.hinge_risk(others @ rules).min() + 1e-7


@pytest.mark.parametrize("design", [probit(5, beta=[]), lda(5, 5, 0.5)], ids=repr)
def test_best_weights_among_constant_rules(design):
    constants = np.outer([1, 1, -1, 1], np.eye(6)[0])
    rules = np.vstack([constants, -design.population_params().to_numpy() + np.eye(6)[5] / 100])
    best = design.best_weights(rules).to_numpy()
    assert design.hinge_risk(best @ rules) == pytest.approx(1)


def test_params_match_by_name():
    design = probit(6)
    named = pd.Series({"x3": 2.0, "Intercept": 0.5, "x1": 1.0})
    assert design.hinge_risk(named) == design.hinge_risk([0.5, 1, 0, 2, 0, 0, 0])
    risks = design.error_rate(pd.DataFrame({"a": named, "b": -named}).T)
    assert risks["a"] == pytest.approx(1 - risks["b"])


def test_samples_follow_the_seed():
    design = probit(5)
    np.testing.assert_array_equal(design.sample(9, 3)[1], design.sample(9, 3)[1])
    assert not np.array_equal(design.sample(9)[1], design.sample(9)[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: probit(3), "p must be a whole number of at least 4"),
        (lambda: probit(10, rho=1), "rho"),
        (lambda: probit(10, beta=[np.nan]), "beta"),
        (lambda: lda(4, 5, 1), "p must"),
        (lambda: lda(5, 5, -1), "delta"),
        (lambda: lda(5, 5, 1, observed=6), "observed"),
        (lambda: probit(5).sample(10.5), "n must"),
        (lambda: probit(5).hinge_risk(np.ones(5)), "intercept and 5 slopes"),
        (lambda: probit(5).hinge_risk(pd.Series({"x6": 1.0})), "'x6' is not in"),
        (lambda: probit(5).hinge_risk(pd.Series({"x1": np.nan})), "missing"),
        (lambda: probit(5).population_params(["x2", "x2"]), "'x2' is named twice"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
