"""Paired comparisons of two markers. DeLong's test is checked against pROC in test_ranks.py."""

import numpy as np
import pytest
from helpers.roc_data import DATA, NEW, model
from numpy.testing import assert_allclose
from scipy import stats

import masvm

BOTH = DATA.assign(other=DATA.y + np.random.default_rng(0).normal(0, 1.5, 200))


def pair(terms, data=BOTH, **options):
    return [model(data, f"{marker} ~ {terms}").fit(None, **options) for marker in ("y", "other")]


@pytest.mark.parametrize(("new", "fpr"), [(None, None), (NEW[:1], (0, 0.3))])
def test_with_covariates_the_error_is_near_the_jackknifes(new, fpr):
    def difference(data):
        fits = pair("x1 + x2", data)
        if new is None:
            return np.subtract(*(fit.adjusted_auc("normal", None).auc for fit in fits))
        return np.subtract(*(fit.auc(new, "normal", None, fpr).auc[0] for fit in fits))

    data = BOTH[::3]
    left_out = [difference(data.drop(row)) for row in data.index]
    first, second = pair("x1 + x2", data)
    found = first.compare(second, new, errors="normal", fpr=fpr)
    error = (found.upper - found.lower) / 2 / stats.norm.ppf(0.975)
    assert found.difference == pytest.approx(difference(data))
    assert error == pytest.approx(np.std(left_out) * np.sqrt(len(data) - 1), rel=0.15)
    assert found.pvalue == pytest.approx(2 * stats.norm.sf(abs(found.difference) / error))


def test_resamples_are_paired_whatever_the_covariates():
    data = BOTH.loc[BOTH.index.repeat(8)].reset_index(drop=True).assign(one=1.0)
    # The two designs differ in width, and so would their batches of resamples.
    first, second = (model(data, f"y ~ {terms}").fit(None) for terms in ("x1", "x1 + one"))
    assert_allclose(first.bootstrap(120).compare(second), [0, 0, 0, 1], atol=1e-12)


def test_the_bootstrap_agrees_with_delong():
    first, second = pair("1")
    delong, resampled = first.compare(second), first.bootstrap(400).compare(second.bootstrap(2))
    assert_allclose(resampled[:3], delong[:3], atol=0.012)
    assert_allclose(second.compare(first), delong.iloc[[0, 2, 1, 3]] * [-1, -1, -1, 1])


def test_copies_of_a_subject_add_no_evidence():
    first, second = pair("1", BOTH.loc[BOTH.index.repeat(4)].reset_index(), groups="index")
    single = pair("1")
    assert_allclose(first.compare(second)[:3], single[0].compare(single[1])[:3], atol=1e-3)


def test_rows_are_matched_by_label():
    first, second = pair("1")
    shuffled = pair("1", BOTH.sample(frac=1, random_state=0))[1]
    assert_allclose(first.compare(shuffled), first.compare(second))


def test_other_subjects_are_refused(tmp_path):
    first, second = pair("x1")
    second.save(tmp_path / "second.masvm")
    shuffled = BOTH.sample(frac=1, random_state=0).reset_index(drop=True)
    for other, message in [
        (pair("x1", BOTH.assign(other=BOTH.other.mask(BOTH.index == 3)))[1], "200 and 199 rows"),
        (pair("x1", shuffled)[1], "differ in status"),
        (pair("x1", groups=np.arange(200) // 2)[1], "groups differ"),
        (model(BOTH, "other ~ x1", sample_weight=BOTH.x1).fit(), "weights differ"),
        (masvm.load(tmp_path / "second.masvm"), "compare needs the training rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            first.compare(other)
    with pytest.raises(ValueError, match="one row"):
        first.compare(second, NEW)
    with pytest.raises(TypeError, match="fitted ROC regression"):
        first.compare(BOTH.other)
