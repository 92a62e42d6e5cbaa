"""Intervals and the bootstrap, against direct computations and by their coverage."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers.cluster import on_cluster
from helpers.roc_data import DATA
from numpy.testing import assert_allclose
from scipy import stats

from masvm.roc import ROCRegression

FORMULA, NEW = "y ~ x1 + x2 + x3 + x6", DATA.iloc[[0, 5, 190]]
LIMITS = ["lower", "upper"]


def fit(data=DATA, formula=FORMULA, **options):
    return ROCRegression.from_formula(formula, data, status="status").fit(**options)


def probit(data, z):
    """The normal quantiles of the AUC, and of the curve at 0.2, from statsmodels' fits."""
    ols = [smf.ols(FORMULA, part).fit() for _, part in data.groupby("status")]
    gap, sd = ols[1].predict(z) - ols[0].predict(z), np.sqrt([part.scale for part in ols])
    return np.array([gap / np.hypot(*sd), (gap + sd[0] * stats.norm.ppf(0.2)) / sd[1]]), ols


@pytest.mark.parametrize("penalty", [None, "scad"])
def test_default_limits_are_the_full_models_delta_method(penalty):
    (u, w), ols = probit(DATA, NEW)
    means = sum(part.get_prediction(NEW).se_mean ** 2 for part in ols)
    variance, dof = np.array([(part.scale, part.df_resid) for part in ols]).T
    R = u**2 * (variance**2 / dof).sum() / (2 * variance.sum())
    half = stats.norm.ppf(0.95) * np.sqrt((means + R) / variance.sum())
    result = fit(penalty=penalty)
    assert_allclose(result.auc(NEW, "normal", 0.9)[LIMITS].T, stats.norm.cdf([u - half, u + half]))
    spread = stats.norm.ppf(0.2) ** 2 * variance[0] / (2 * dof[0])
    half = stats.norm.ppf(0.975) * np.sqrt((means + spread) / variance[1] + w**2 / (2 * dof[1]))
    assert_allclose(
        result.curve(NEW, "normal", fpr=0.2)[LIMITS].T, stats.norm.cdf([w - half, w + half])
    )


def test_grouped_limits_are_the_jackknifes():
    # Some subjects have rows in both classes.
    data = DATA.assign(id=np.random.default_rng(0).integers(0, 40, 200))
    whole = probit(data, NEW)[0]
    changes = [probit(data[data.id != subject], NEW)[0] - whole for subject in data.id.unique()]
    result = fit(data, groups="id")
    tables = result.auc(NEW, "normal"), result.curve(NEW, "normal", fpr=0.2)
    half = [np.diff(stats.norm.ppf(table[LIMITS]))[:, 0] / 2 for table in tables]
    assert_allclose(half, stats.t.ppf(0.975, 60) * np.linalg.norm(changes, axis=0), rtol=0.04)


@pytest.mark.parametrize("errors", ["normal", "empirical"])
def test_copies_of_a_subject_do_not_narrow_its_limits(errors):
    copies = DATA.loc[DATA.index.repeat(12)].reset_index()

    def widths(result):
        tables = [result.auc(NEW, errors), result.adjusted_auc(errors).to_frame().T]
        return np.diff(pd.concat(tables)[LIMITS])

    single, grouped = fit(penalty=None), fit(copies, penalty=None, groups="index")
    assert_allclose(widths(grouped), widths(single), rtol=0.2)
    assert_allclose(widths(grouped.bootstrap()), widths(single.bootstrap()), rtol=0.2)
    assert (widths(fit(copies, penalty=None)) < 0.45 * widths(single)).all()


@pytest.mark.parametrize(
    ("subjects", "visits", "errors"), [(30, 1, "normal"), (60, 5, "normal"), (80, 3, "empirical")]
)
def test_coverage(subjects, visits, errors):
    rng, covered = np.random.default_rng(0), []
    ids = np.arange(subjects).repeat(visits)
    truth = stats.norm.cdf(1.3 / np.sqrt(2))
    for _ in range(200):
        X, status = rng.normal(size=(subjects, 4))[ids], ids % 2
        noise = 0.8 * rng.normal(size=subjects)[ids] + 0.6 * rng.normal(size=len(ids))
        result = ROCRegression(status * (1 + 0.3 * X[:, 0]) + noise, X, status).fit(groups=ids)
        _, lower, upper = result.auc([[1, 0, 0, 0]], errors).iloc[0]
        covered.append(lower <= truth <= upper)
    assert 0.92 <= np.mean(covered) <= 0.99


def test_large_samples_have_limits_like_normal_theorys():
    rng = np.random.default_rng(0)
    X, status = rng.normal(size=(6000, 2)), np.arange(6000) % 2
    result = ROCRegression(status * (1 + X[:, 0]) + rng.normal(size=6000), X, status).fit()
    new = np.column_stack([np.linspace(-2, 1, 80), np.zeros(80)])
    normal, empirical = result.auc(new, "normal"), result.auc(new, "empirical")
    assert_allclose(np.diff(empirical[LIMITS]), np.diff(normal[LIMITS]), rtol=0.2)
    assert_allclose(empirical[::20], result.auc(new[::20], "empirical"), atol=5e-4)


def test_separated_classes_leave_room_for_doubt():
    result = fit(DATA.assign(y=DATA.y + 100 * DATA.status))
    for table in (result.auc(NEW, "empirical"), result.adjusted_curve("empirical", fpr=0.1)):
        assert_allclose(table.iloc[:, -3], 1)
        assert table.lower.between(0.9, 0.99).all()


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": None},
        {"penalty": None, "groups": np.arange(200) // 4},
        {"penalty": "mcp", "groups": np.arange(200) % 50},
        {"criterion": "fic", "focus": NEW},
    ],
)
def test_bootstrap_equals_refits_of_its_resamples(options):
    boot = fit(**options).bootstrap(8, random_state=1)
    subjects, refits = options.get("groups", np.arange(200)), []
    for counts in boot._resamples:
        drawn = np.repeat(np.arange(len(counts)), counts)
        data = pd.concat([DATA[subjects == s].assign(id=k) for k, s in enumerate(drawn)])
        assert "groups" in options or data.status.sum() == 90
        refits.append(fit(data, **{**options, "groups": "id"}))
    for errors in ("normal", "empirical"):
        for method, arguments in [("auc", [NEW]), ("curve", [NEW]), ("adjusted_curve", [])]:
            column = "auc" if method == "auc" else "tpr"
            values = [getattr(r, method)(*arguments, errors, None)[column] for r in refits]
            table = getattr(boot, method)(*arguments, errors, 0.8)
            assert_allclose(table[LIMITS].T, np.quantile(values, [0.1, 0.9], axis=0), atol=1e-8)
    shares = [np.mean([term in r.selected for r in refits]) for term in ["x1", "x2", "x3", "x6"]]
    assert_allclose(boot.selection_frequency, shares)
    params = [r.params for r in refits]
    assert_allclose(boot.bse, np.std(params, axis=0, ddof=1), atol=1e-9)
    assert_allclose(boot.conf_int()["cases", "upper"], np.quantile(params, 0.975, axis=0)[:, 1])


@pytest.mark.parametrize("penalty", [None, "scad"])
def test_bootstrap_counts_resamples_that_lose_a_rare_level(penalty):
    data = DATA.assign(rare=DATA.index.isin([0, 1, 150, 151]))
    boot = fit(data, "y ~ x1 + rare", penalty=penalty).bootstrap(60)
    lost = sum(not (c[[0, 1]].any() and c[[150, 151]].any()) for c in boot._resamples)
    assert boot.n_rank_deficient == lost > 0
    assert boot.n_failed == 0


def test_bootstrap_refuses_when_most_resamples_fit_exactly():
    with pytest.raises(ValueError, match="too few distinct rows"):
        fit(DATA[104:116], "y ~ x1 + x2 + x3", penalty=None).bootstrap(50)


@pytest.mark.parametrize("groups", [None, np.arange(200) // 2])
def test_limits_of_an_ordinal_marker_are_centred(groups):
    result = fit(DATA.assign(y=np.digitize(DATA.y, [0, 2])), "y ~ 1", groups=groups)
    for auc, lower, upper in (
        result.auc(errors="empirical").iloc[0],
        result.adjusted_auc("empirical"),
    ):
        assert (lower + upper) / 2 == pytest.approx(auc, abs=0.015)


def test_a_cluster_gives_the_same_bootstrap(cluster):
    result = fit()
    here = result.bootstrap(120, n_jobs=1)
    with on_cluster(cluster):
        there = result.bootstrap(120)
    assert there.selection_frequency.equals(here.selection_frequency)
    assert there.conf_int().equals(here.conf_int())
    assert there.auc(NEW).equals(here.auc(NEW))
