"""Partial areas, thresholds and cut-offs with covariates, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from helpers.roc_data import DATA, NEW, markers_at, model, polygon_area
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import integrate, optimize, stats
from sklearn.metrics import roc_auc_score, roc_curve

from masvm.roc import ROCRegression

FORMULA = "y ~ x1 + x2 + x6"
FIT, CASE = model(formula=FORMULA).fit(None), DATA.status == 1
ERRORS = pytest.mark.parametrize("errors", ["normal", "empirical"])


def normal_laws(row):
    means = FIT.params.T @ np.r_[1, row[["x1", "x2", "x6"]]]
    return map(stats.norm, means, FIT.sigma)


def test_empirical_errors_are_the_default():
    for results in (FIT, FIT.bootstrap(5)):
        for name in ("auc", "curve", "cutoff", "adjusted_auc", "adjusted_curve"):
            method, new = getattr(results, name), [] if "adjusted" in name else [NEW[:1]]
            assert method(*new).equals(method(*new, errors="empirical"))
            assert not method(*new).equals(method(*new, errors="normal"))


@pytest.mark.parametrize("span", [(0, 0.2), (0.13, 0.5), (0.5, 1)])
def test_partial_areas_integrate_the_curve(span):
    empirical, normal = (FIT.auc(NEW, errors, fpr=span) for errors in ("empirical", "normal"))
    for k, row in NEW.iterrows():
        moved = markers_at(NEW.loc[[k]], FORMULA)
        assert empirical.auc[k] == pytest.approx(polygon_area(CASE, moved, *span))
        controls, cases = normal_laws(row)
        ends = controls.isf(span[::-1]).clip(-50, 50)
        area = integrate.quad(lambda c, a=controls, b=cases: b.sf(c) * a.pdf(c), *ends)[0]
        assert normal.auc[k] == pytest.approx(area)
    for table in (empirical, normal):
        assert (np.diff(table[["lower", "auc", "upper"]]) > 0).all()
        assert table.upper.max() <= span[1] - span[0]
    fpr = span[0] + np.ptp(span) * (np.arange(20_000) + 0.5) / 20_000
    for errors in ("empirical", "normal"):
        area = FIT.adjusted_curve(errors, None, fpr).tpr.mean() * np.ptp(span)
        assert FIT.adjusted_auc(errors, fpr=span).auc == pytest.approx(area, abs=1e-5)


def test_tied_residuals_give_chords_whose_area_is_the_auc():
    # Two identical strata, a whole number apart, so that cases and controls tie in each.
    data = pd.concat([DATA.assign(y=np.floor(DATA.y) + 3 * g, g=g) for g in (0, 1)])
    fit, fpr = model(data, "y ~ g").fit(None), (np.arange(20_000) + 0.5) / 20_000
    auc = roc_auc_score(CASE, np.floor(DATA.y))
    assert fit.auc({"g": 1}).auc[0] == pytest.approx(auc)
    assert fit.curve({"g": 1}, level=None, fpr=fpr).tpr.mean() == pytest.approx(auc, abs=1e-5)
    assert fit.adjusted_curve(level=None, fpr=fpr).tpr.mean() == pytest.approx(auc, abs=1e-5)


def test_empirical_cutoffs_are_the_best_of_every_threshold():
    for k in NEW.index:
        new, moved = NEW.loc[[k]], markers_at(NEW.loc[[k]], FORMULA)
        fpr, tpr, _ = roc_curve(CASE, moved, drop_intermediate=False)
        cuts = pd.concat(
            [
                FIT.cutoff(new, level=None, **target)
                for target in ({}, {"sensitivity": 0.9}, {"specificity": 0.9})
            ]
        )
        youden, sensitive, specific = (cut for _, cut in cuts.iterrows())
        assert youden.sensitivity + youden.specificity - 1 == pytest.approx(max(tpr - fpr))
        assert 1 - sensitive.specificity == pytest.approx(fpr[tpr > 0.9 - 1e-9].min())
        assert specific.sensitivity == pytest.approx(tpr[fpr < 0.1 + 1e-9].max())
        assert_allclose([sensitive.sensitivity, specific.specificity], 0.9)
        for cut in (youden, sensitive, specific):
            called = moved > cut.threshold
            assert_allclose([called[CASE].mean(), 1 - called[~CASE].mean()], cut[1:])
        curve = FIT.curve(new, level=None)
        assert_allclose([np.mean(moved[CASE] > t) for t in curve.threshold], curve.tpr)


def test_normal_cutoffs_follow_the_two_densities():
    for k, row in NEW.iterrows():
        (controls, cases), new = normal_laws(row), NEW.loc[[k]]
        grid = np.linspace(-10, 15, 2501)
        near = grid[np.argmax(controls.cdf(grid) - cases.cdf(grid))]
        best = optimize.brentq(
            lambda c, a=controls, b=cases: a.pdf(c) - b.pdf(c), near - 0.01, near + 0.01
        )
        for target, threshold in [
            ({}, best),
            ({"sensitivity": 0.8}, cases.isf(0.8)),
            ({"specificity": 0.95}, controls.ppf(0.95)),
        ]:
            found = FIT.cutoff(new, errors="normal", level=None, **target).iloc[0]
            assert_allclose(found, [threshold, cases.sf(threshold), controls.cdf(threshold)])
        assert_allclose(FIT.curve(new, "normal").threshold, controls.isf(np.linspace(0, 1, 101)))


@ERRORS
@pytest.mark.parametrize("target", [{}, {"sensitivity": 0.8}, {"specificity": 0.8}])
def test_cutoffs_follow_the_markers_units_and_direction(errors, target):
    other = model(DATA.assign(y=5 - 2 * DATA.y), FORMULA, direction="lower").fit(None)
    for pair in ((FIT, other), (FIT.bootstrap(30), other.bootstrap(30))):
        ours, theirs = (results.cutoff(NEW[:2], errors=errors, **target) for results in pair)
        assert_frame_equal(theirs.filter(like="ity"), ours.filter(like="ity"))
        thresholds = ours[["threshold", "threshold_upper", "threshold_lower"]]
        assert_allclose(theirs.filter(like="threshold"), 5 - 2 * thresholds)
        for name in ("threshold", "sensitivity", "specificity"):
            assert (np.diff(ours[[f"{name}_lower", name, f"{name}_upper"]]) >= 0).all()


def test_a_quantile_has_the_limits_of_its_order_statistics():
    fit, controls = model(formula="y ~ 1").fit(), np.sort(DATA.y[~CASE])
    cut = fit.cutoff(specificity=0.8).iloc[0]
    ranks = controls.searchsorted([cut.threshold_lower, cut.threshold_upper])
    assert_allclose(ranks, stats.binom.ppf([0.025, 0.975], 110, 0.8) + np.array([0, 1]), atol=1)
    jeffreys = stats.beta.ppf([0.025, 0.975], [88, 88.5], [22.5, 22])
    assert_allclose([cut.specificity_lower, cut.specificity_upper], jeffreys, atol=0.01)
    assert fit.cutoff(specificity=0.999).threshold_upper[0] == np.inf


def test_youdens_limits_reach_past_the_gap_between_separated_classes():
    marker = DATA.y + 30 * DATA.status
    cut = model(DATA.assign(y=marker), "y ~ 1").fit().cutoff().iloc[0]
    assert cut.threshold == pytest.approx((marker[~CASE].max() + marker[CASE].min()) / 2)
    assert cut.threshold_lower < marker[~CASE].max() and marker[CASE].min() < cut.threshold_upper


@pytest.mark.parametrize("kind", ["skewed", "rounded"])
def test_many_rows_have_the_areas_of_few(kind):
    rng, n = np.random.default_rng(0), 8000
    X, status, noise = rng.normal(size=(n, 2)), np.arange(n) % 2, rng.normal(size=n)
    marker = status * (1 + X[:, 0]) + np.exp(2 * noise)
    marker = np.round(status + noise) if kind == "rounded" else marker
    fit = ROCRegression(marker, X, status).fit(keep="x1")
    assert_allclose(fit.auc()[:100], fit.auc(X[:100]), atol=5e-5)


def test_a_rows_limits_do_not_depend_on_the_other_rows():
    assert_frame_equal(FIT.auc()[7:8], FIT.auc(DATA[7:8]), rtol=1e-12)


def test_an_undetermined_row_has_the_widest_limits():
    fit = model(DATA.assign(stage=DATA.status * DATA.x2), "y ~ stage").fit(None)
    assert fit.auc({"stage": 1}, fpr=(0.1, 0.35)).iloc[0, 1:].tolist() == pytest.approx([0, 0.25])
    assert fit.cutoff({"stage": 1}).iloc[0, 3:].tolist() == [-np.inf, np.inf, 0, 1, 0, 1]
    assert fit.cutoff({"stage": np.nan}).isna().all(axis=None)
    assert fit.bse.isna().to_numpy().tolist() == [[False, False], [True, False]]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("auc", {"fpr": 0.2}, r"such as \(0, 0.2\)"),
        ("auc", {"fpr": (0.3, 0.2)}, "a lower and a higher"),
        ("auc", {"fpr": "low"}, "a lower and a higher"),
        ("cutoff", {"rule": "best"}, "rule must be one of 'youden'"),
        ("cutoff", {"sensitivity": 90}, "sensitivity must be"),
        ("cutoff", {"sensitivity": 0.9, "specificity": 0.9}, "one rule or target"),
    ],
)
def test_bad_requests_are_named(method, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(FIT, method)(NEW, **options)
