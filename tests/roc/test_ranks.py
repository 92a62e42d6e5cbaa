"""Without covariates: the plain ROC curve, against pROC and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers.roc_data import DATA, FOLDER, model, polygon_area
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score, roc_curve

import masvm

PROC = json.loads((FOLDER / "proc.json").read_text())
MARKERS = {"continuous": DATA.y, "tied": np.floor(DATA.y), "binary": DATA.y > 1}


def plain(marker, status=DATA.status, **options):
    return model(pd.DataFrame({"y": marker, "status": status}), "y ~ 1", **options).fit()


@pytest.mark.parametrize("name", MARKERS)
def test_everything_agrees_with_proc(name):
    fit, expected = plain(MARKERS[name]), PROC[name]
    assert_allclose(fit.auc().iloc[0], expected["auc"])
    assert_allclose(fit.adjusted_auc(), expected["auc"])
    partial = [fit.auc(fpr=span).auc[0] for span in [(0, 0.2), (0.13, 0.65)]]
    assert_allclose(partial, expected["partial"])
    fpr = [0, 0.013, 0.05, 0.25, 0.61, 0.97, 1]
    assert_allclose(fit.curve(fpr=fpr).tpr, expected["tpr"], atol=1e-12)
    assert_allclose(fit.adjusted_curve(fpr=fpr).tpr, expected["tpr"], atol=1e-12)
    assert_allclose(fit.cutoff(level=None).iloc[0], expected["youden"])
    assert_allclose(fit.compare(plain(DATA.y - DATA.x2)), expected["compare"])
    summary = str(fit.summary())
    assert all(f"{value:.4f}" in summary for value in [*expected["auc"], *expected["youden"]])
    assert "normal" not in summary
    drawn = fit.plot_roc(ax=Figure().subplots()).lines[1].get_data()
    assert_allclose(
        drawn, roc_curve(DATA.status, MARKERS[name], drop_intermediate=False)[:2], atol=1e-12
    )


@pytest.mark.parametrize("n", [200, 2600])
def test_only_ranks_matter(n):
    rng, status = np.random.default_rng(0), np.arange(n) % 2
    score = np.maximum(rng.normal(status, 1).round(2), -0.5)
    first = plain(score, status)
    assert first.auc().auc[0] == pytest.approx(roc_auc_score(status, score))
    # One is like a saturated probability, and the other's values are adjacent floats.
    steps = np.unique(score, return_inverse=True)[1]
    for marker in (np.exp(-60 * (5 - score)), 1 + steps * 2.0**-52):
        other = plain(marker, status)
        for call in (
            lambda fit: fit.auc(),
            lambda fit: fit.auc(fpr=(0.1, 0.9)),
            lambda fit: fit.curve(fpr=[0.1, 0.9]).drop(columns="threshold"),
            lambda fit: fit.cutoff().filter(like="ity"),
            lambda fit: fit.bootstrap(10).auc(),
        ):
            assert_frame_equal(call(other), call(first), rtol=1e-12)
        cut = other.cutoff(level=None).iloc[0]
        assert np.mean(marker[status == 1] > cut.threshold) == pytest.approx(cut.sensitivity)
        assert other.compare(first).tolist() == [0, 0, 0, 1]


def test_ties_survive_in_the_limits_of_a_large_sample():
    rng, status = np.random.default_rng(0), np.arange(6000) % 2
    fit = plain(np.maximum(rng.normal(status, 1), 0), status)
    for value, lower, upper in (fit.auc(fpr=(0.5, 1)).iloc[0], fit.curve(fpr=0.75).iloc[0, 1:4]):
        assert (lower + upper) / 2 == pytest.approx(value, abs=0.15 * (upper - lower))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(*[st.lists(st.integers(0, 4), min_size=2, max_size=9)] * 2, st.floats(0.01, 0.99))
def test_any_ties_give_the_polygon(controls, cases, rate):
    marker, status = np.array(controls + cases), np.repeat([0, 1], [len(controls), len(cases)])
    fit = plain(marker, status)
    for span in [(0, 1), (0, rate), (rate, 1)]:
        area = fit.auc(fpr=span, level=None).auc[0]
        assert area == pytest.approx(polygon_area(status, marker, *span), abs=1e-12)
    fpr, tpr, _ = roc_curve(status, marker)
    point = fit.curve(fpr=rate + 1e-9, level=None).iloc[0]
    assert point.tpr == pytest.approx(np.interp(point.fpr, fpr, tpr))
    assert np.mean(np.array(controls) > point.threshold) <= point.fpr


def test_a_test_with_no_false_positives_has_a_curve_but_no_normal_one():
    marker = (DATA.y > 1) * DATA.status
    fit = plain(marker)
    for results in (fit, fit.bootstrap(20)):
        auc, lower, upper = results.auc().iloc[0]
        assert lower < auc == pytest.approx(roc_auc_score(DATA.status, marker)) and auc < upper
    assert fit.cutoff().specificity[0] == 1
    with pytest.raises(ValueError, match="constant among the controls"):
        fit.auc(errors="normal")


def test_separated_classes_do_not_get_delongs_single_point():
    auc, lower, upper = plain(DATA.y + 100 * DATA.status).auc().iloc[0]
    assert 0.9 < lower < 0.99 and auc == upper == pytest.approx(1)


def test_a_model_that_selects_nothing_uses_ranks():
    data = DATA.assign(y=np.floor(np.random.default_rng(0).normal(DATA.status)))
    fit = model(data).fit()
    assert fit.selected == []
    assert_allclose(fit.curve(data[:1]).tpr, plain(data.y).curve().tpr)


def test_normal_errors_are_still_binormal():
    with_constant = model(DATA.assign(one=1.0), "y ~ one").fit(None)
    fit = plain(DATA.y)
    assert_allclose(fit.auc(errors="normal"), with_constant.auc(errors="normal")[:1])
    assert_allclose(fit.adjusted_auc("normal"), with_constant.adjusted_auc("normal"), atol=0.01)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_ordered_categories_are_a_marker(direction, tmp_path):
    names, codes = ["none", "mild", "unused", "bad"], np.digitize(DATA.y, [0, 1.5, 1.5])
    if direction == "lower":
        names, codes = names[::-1], 3 - codes
    graded = plain(pd.Categorical.from_codes(codes, names, ordered=True), direction=direction)
    graded.save(tmp_path / "graded.masvm")
    for fit in (graded, masvm.load(tmp_path / "graded.masvm")):
        assert_frame_equal(fit.curve(), plain(codes + 1, direction=direction).curve())
        assert fit.cutoff(specificity=0.6).category[0] == "bad"
        assert fit.cutoff(sensitivity=1).category[0] == "none"
        assert "= mild" in str(fit.summary())
    with pytest.raises(ValueError, match="must hold numbers"):
        plain(pd.Categorical.from_codes(codes, names))
