"""Tuning and the focused criterion, against direct computations on the stacked problem."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.stats import norm

from masvm._core.folds import assign_folds
from masvm._core.problem import Problem
from masvm.roc import ROCRegression, group_path

DATA = pd.read_csv(Path(__file__).parents[1] / "data" / "roc" / "data.csv")
DATA["site"] = np.select([DATA.siteB == 1, DATA.siteC == 1], ["B", "C"], "A")
FORMULA = "y ~ x1 + x2 + x3 + x4 + x5 + x6 + site"
TERMS = np.array(["x1", "x2", "x3", "x4", "x5", "x6", "site", "site"])
COLUMNS = ["x1", "x2", "x3", "x4", "x5", "x6", "siteB", "siteC"]
MODEL = ROCRegression.from_formula(FORMULA, DATA, status="status")


class Stacked:
    def __init__(self, data):
        parts = [data[data.status == g] for g in (0, 1)]
        self.centre = np.array([part[COLUMNS].mean() for part in parts])
        self.mean = np.array([part.y.mean() for part in parts])
        X = [part[COLUMNS].to_numpy() - c for part, c in zip(parts, self.centre, strict=True)]
        y = [part.y.to_numpy() - part.y.mean() for part in parts]
        self.sizes = np.array([len(part) for part in parts])
        self.dof = self.sizes - 9
        rss = [np.linalg.lstsq(X[g], y[g], rcond=None)[1][0] for g in (0, 1)]
        self.sigma = np.sqrt(rss / self.dof)
        self.Z = block_diag(X[0] / self.sigma[0], X[1] / self.sigma[1])
        self.Y = np.concatenate([y[0] / self.sigma[0], y[1] / self.sigma[1]])

    def path(self, *arguments, **options):
        return group_path(self.Y, self.Z, np.tile(TERMS, 2), *arguments, **options)

    def fic(self, z, narrow, chosen):
        """Claeskens and Hjort's formulas, and the estimated risk."""
        n, s = len(self.Y), np.hypot(*self.sigma)
        J, theta = self.Z.T @ self.Z / n, np.linalg.lstsq(self.Z, self.Y, rcond=None)[0]
        away = np.concatenate([self.centre[0] - z, z - self.centre[1]])
        u = (self.mean[1] - self.mean[0] + away @ theta) / s
        kappa, inner = norm.pdf(u) / s, np.isin(np.tile(TERMS, 2), narrow)
        c, J00, J10 = kappa * away, J[inner][:, inner], J[~inner][:, inner]
        Q = np.linalg.inv(J[~inner][:, ~inner] - J10 @ np.linalg.solve(J00, J10.T))
        omega = J10 @ np.linalg.solve(J00, c[inner]) - c[~inner]
        P = np.eye(len(Q))[np.isin(np.tile(TERMS, 2)[~inner], chosen)]
        QS = P.T @ np.linalg.inv(P @ np.linalg.inv(Q) @ P.T) @ P
        B = omega @ (np.eye(len(Q)) - QS @ np.linalg.inv(Q)) @ theta[~inner] * np.sqrt(n)
        R = u**2 * (self.sigma**4 / self.dof).sum() / (2 * s**2)
        tau2 = c[inner] @ np.linalg.solve(J00, c[inner])
        tau2 += n * kappa**2 * ((self.sigma**2 / self.sizes).sum() + R)
        mse = (tau2 + omega @ QS @ omega + max(0, B**2 - omega @ (Q - QS) @ omega)) / n
        return B**2 + 2 * omega @ QS @ omega, mse


def wide(seed, n=120, p=400):
    rng = np.random.default_rng(seed)
    X, status = rng.normal(size=(n, p)), np.arange(n) % 2
    return status * (1 + X[:, 0]) + X[:, :3].sum(axis=1) * 1.5 + rng.normal(size=n), X, status


@pytest.mark.parametrize("penalty", ["scad", "mcp", "lasso"])
@pytest.mark.parametrize("criterion", ["bic", "aic", "gcv"])
@pytest.mark.parametrize("keep", [[], ["x4", "site"]])
def test_criteria_follow_their_formulas(penalty, criterion, keep):
    fit, path = MODEL.fit(penalty, criterion, keep=keep), Stacked(DATA).path(penalty, keep=keep)
    variance, share = path.rss / 200, path.df / 200
    scores = {
        "bic": np.log(variance) + share * np.log(200),
        "aic": np.log(variance) + 2 * share,
        "gcv": variance / (1 - share) ** 2,
    }[criterion]
    assert_allclose(fit.path["lambda"], path.lambdas)
    assert_allclose(fit.path[criterion], scores, atol=1e-6)
    best = path.coefs[scores.round(8).argmin()]
    assert fit.selected == list(dict.fromkeys(TERMS[best[:8] != 0]))
    assert set(keep) <= set(fit.selected)
    penalised = MODEL.fit(penalty, criterion, keep=keep, refit=False).params
    assert_allclose(penalised[1:].to_numpy().T.ravel(), best, atol=1e-5)


def test_cross_validation_repeats_centring_and_weighting_in_each_fold():
    fit = MODEL.fit("lasso", "cv", cv=5, random_state=3)
    signs = 2.0 * DATA.status.to_numpy() - 1
    labels = Problem.standardise(np.empty((200, 0)), signs, np.ones(200), np.zeros(1, int))
    folds, errors = assign_folds(labels.y, labels.sample_weight, 5, None, 3), 0
    for fold in range(5):
        train = Stacked(DATA[folds != fold])
        slopes = train.path("lasso", fit.path["lambda"]).coefs.reshape(-1, 2, 8)
        for g, part in DATA[folds == fold].groupby("status"):
            fitted = train.mean[g] + slopes[:, g] @ (part[COLUMNS].to_numpy() - train.centre[g]).T
            errors += ((part.y.to_numpy() - fitted) ** 2).sum(axis=1) / train.sigma[g] ** 2
    assert_allclose(fit.path["cv"], errors / 200, atol=1e-6)
    assert fit.path["chosen"].argmax() == errors.argmin()


@pytest.mark.parametrize("candidates", ["path", "all"])
def test_fic_follows_claeskens_and_hjort(candidates):
    focus, shares = DATA.iloc[[3, 150]], np.array([0.25, 0.75])
    fit = MODEL.fit(criterion="fic", focus=focus, focus_weights=[1, 3], candidates=candidates)
    narrow, stacked = MODEL.fit().selected, Stacked(DATA)
    expected = [
        shares @ [stacked.fic(z, narrow, terms) for z in focus[COLUMNS].to_numpy()]
        for terms in fit.fic["terms"]
    ]
    assert_allclose(fit.fic[["fic", "mse"]], expected, rtol=1e-8)
    assert fit.selected == fit.fic["terms"][np.argmin(expected, axis=0)[0]]
    sets = {frozenset(terms) for terms in fit.fic["terms"]}
    if candidates == "all":
        assert len(sets) == 2 ** (7 - len(narrow))
    else:
        assert sets == {frozenset([*narrow, *terms]) for terms in [*fit.path["terms"], TERMS]}


def test_fic_with_an_empty_or_a_full_narrow_model():
    noise = DATA.assign(y=np.random.default_rng(0).normal(size=200))
    fit = ROCRegression.from_formula(FORMULA, noise, "status").fit(criterion="fic", focus=DATA[:1])
    z = DATA[COLUMNS].to_numpy()[0]
    assert fit.fic["terms"][0] == []
    assert_allclose(fit.fic["fic"], [Stacked(noise).fic(z, [], t)[0] for t in fit.fic["terms"]])
    fit = MODEL.fit(criterion="fic", focus=DATA[:1], keep=set(TERMS))
    assert len(fit.fic) == 1
    assert_allclose(fit.params, MODEL.fit(None).params)


@pytest.mark.parametrize("penalty", ["scad", "mcp"])
@pytest.mark.parametrize("p", [50, 58, 400])
def test_more_columns_than_rows_finds_the_signal(penalty, p):
    fit = ROCRegression(*wide(0, p=p)).fit(penalty)
    assert fit.selected == ["x1", "x2", "x3"]
    assert_allclose(fit.sigma, 1, atol=0.25)


def test_wide_noise_selects_nothing_unless_kept():
    for seed in range(5):
        _, X, status = wide(seed)
        model = ROCRegression(np.random.default_rng(99).normal(size=120), X, status)
        assert model.fit().selected == []
        assert model.fit(keep="x9").selected == ["x9"]


@pytest.mark.parametrize("criterion", ["aic", "gcv", "cv"])
def test_wide_fits_leave_residual_variation(criterion):
    model = ROCRegression(*wide(1))
    fit = model.fit(criterion=criterion, cv=4, n_jobs=1)
    assert {"x1", "x2", "x3"} <= set(fit.selected)
    assert len(fit.selected) < 30
    assert fit.path.equals(model.fit(criterion=criterion, cv=4, n_jobs=2).path)


def test_wide_data_gets_no_false_precision():
    marker, X, status = wide(0)
    fit = ROCRegression(marker, X, status).fit()
    for errors in ("normal", "empirical"):
        assert fit.auc(X[:2], errors)[["lower", "upper"]].to_numpy().tolist() == [[0, 1]] * 2
        assert fit.adjusted_auc(errors).tolist()[1:] == [0, 1]
    assert "full model cannot be fitted" in " ".join(fit.summary().notes)
    assert fit.bootstrap(10).selection_frequency["x1"] > 0.5
    with pytest.raises(ValueError, match=r"60 rows of the controls are too few.*fewer terms"):
        ROCRegression(marker, X, status).fit(criterion="fic", focus=X[0])
    with pytest.raises(ValueError, match=r"60 rows of the controls are too few.*use a penalty"):
        ROCRegression(marker, X, status).fit(None)


def test_copying_each_subjects_row_changes_no_selection():
    copies = DATA.loc[DATA.index.repeat(6)]
    model = ROCRegression.from_formula(FORMULA, copies, status="status")
    for criterion in ("bic", "aic", "cv"):
        grouped = model.fit(criterion=criterion, groups=copies.index)
        assert grouped.selected == MODEL.fit(criterion=criterion).selected
    assert len(model.fit().selected) > len(MODEL.fit().selected)


def test_order_units_and_reference_level_change_no_selection():
    data = DATA.sample(frac=1, random_state=0).assign(x1=DATA.x1 * 1e-9, x2=DATA.x2 + 1e6)
    data["site"] = pd.Categorical(data.site, ["C", "A", "B"])
    other = ROCRegression.from_formula(
        "I(1e9 * y) ~ site + x6 + x5 + x4 + x3 + x2 + x1", data, "status"
    )
    for penalty, criterion in itertools.product(["scad", "lasso"], ["bic", "aic"]):
        fits = MODEL.fit(penalty, criterion), other.fit(penalty, criterion)
        assert set(fits[0].selected) == set(fits[1].selected)
        assert_allclose(
            fits[0].auc(errors="normal"), fits[1].auc(errors="normal").sort_index(), atol=1e-7
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "fic"}, "needs focus="),
        ({"focus": DATA[:1]}, "need criterion='fic'"),
        ({"criterion": "fic", "focus": DATA[:1].assign(x3=np.nan)}, "value for every covariate"),
        ({"criterion": "fic", "focus": DATA[:2], "focus_weights": [1, -1]}, "focus_weights"),
        ({"criterion": "fic", "focus": DATA[:1], "refit": False}, "refit=True"),
        ({"penalty": None, "criterion": "cv"}, "takes no criterion"),
        ({"criterion": "BIC"}, "criterion must be one of"),
        ({"keep": "x7"}, "'x7'"),
        ({"criterion": "cv", "cv": 1}, "cv must be"),
        ({"groups": "status"}, "controls .status 0. have only 1 group"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        MODEL.fit(**options)


def test_too_many_subsets_are_refused():
    marker, X, status = wide(0, p=20)
    with pytest.raises(ValueError, match="at most 12 terms"):
        ROCRegression(marker, X, status).fit(criterion="fic", focus=X[0], candidates="all")
