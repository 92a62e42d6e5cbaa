import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from masvm import MASVM, ImputationWarning
from masvm.simulate import probit
from masvm.sklearn import MASVMClassifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("probability", [False, True])
def test_scikit_learns_own_checks(probability):
    results = check_estimator(MASVMClassifier(probability=probability))
    assert sum(result["status"] == "passed" for result in results) > 50


def test_it_is_the_same_fit_as_masvm():
    y, X = probit(30).sample(120, 0)
    frame, labels = pd.DataFrame(X).add_prefix("v"), np.where(y > 0, "yes", "no")
    options = {"keep": ["v7"], "order": "kolmogorov"}
    res = MASVM(labels, frame).fit(**options)
    plain = MASVMClassifier(**options).fit(frame, labels)
    np.testing.assert_allclose([*plain.intercept_, *plain.coef_[0]], res.params)
    np.testing.assert_array_equal(plain.predict(frame), res.predict())
    with pytest.raises(AttributeError):
        plain.predict_proba(frame)
    with pytest.raises(ValueError, match="fit it again"):
        plain.set_params(probability=True).predict_proba(frame)
    np.testing.assert_allclose(
        plain.fit(frame, labels).predict_proba(frame)[:, 1], res.predict(which="prob")
    )


@pytest.mark.parametrize("probability", [False, True])
@pytest.mark.parametrize("signal", [0, 0.6])
def test_decisions_agree_with_predictions_when_classes_are_rebalanced(probability, signal):
    rng = np.random.default_rng(1)
    y = rng.random(400) < 0.15
    X = rng.normal(size=(400, 3)) + signal * y[:, None]
    model = MASVMClassifier(library="nested", probability=probability).fit(X, y)
    assert model.results_.threshold != 0
    decisions = model.decision_function(sparse.csr_array(X))
    np.testing.assert_allclose(decisions, X @ model.coef_[0] + model.intercept_, atol=1e-12)
    assert np.isfinite(decisions).all()
    np.testing.assert_array_equal(decisions > 0, model.results_.predict())


def test_weights_equal_copies_that_are_held_out_together():
    y, X = probit(5).sample(80, 2)
    counts, folds = np.random.default_rng(2).integers(4, size=80), np.arange(80) % 4
    weighted = MASVMClassifier(cv=folds, probability=True).fit(X, y, counts)
    copied = MASVMClassifier(cv=folds.repeat(counts), probability=True)
    copied.fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.predict_proba(X), copied.predict_proba(X), atol=1e-9)


def test_splitters_become_folds():
    y, X = probit(5).sample(90, 3)
    groups = np.arange(90) % 3
    model = MASVMClassifier(cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert model.results_.cv_loss == pytest.approx(MASVM(y, X).fit(cv=groups).cv_loss)
    with pytest.raises(ValueError, match="exactly one test set"):
        MASVMClassifier(cv=ShuffleSplit(3, random_state=0)).fit(X, y)


def test_pipelines_searches_and_many_classes():
    y, X = probit(20).sample(200, 4)
    pipeline = make_pipeline(StandardScaler(), MASVMClassifier())
    search = GridSearchCV(pipeline, {"masvmclassifier__n_models": [1, 6]}, scoring="roc_auc", cv=3)
    assert search.fit(X, y).best_params_ == {"masvmclassifier__n_models": 6}
    assert SelectFromModel(MASVMClassifier()).fit(X, y).get_support()[:4].all()
    X, y = load_wine(return_X_y=True, as_frame=True)
    several = OneVsRestClassifier(MASVMClassifier(probability=True))
    assert cross_val_score(several, X, y, cv=3).mean() > 0.88
    model = MASVMClassifier(probability=True).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), MASVM(y, X).fit().predict(which="prob"))
    log_odds = X.to_numpy() @ model.coef_[2] + model.intercept_[2]
    np.testing.assert_allclose(expit(log_odds), model.results_.pairs[1, 2].predict(X, "prob"))


def test_a_column_named_intercept_is_like_any_other():
    y, X = probit(5).sample(100, 0)
    frame = pd.DataFrame(np.c_[np.ones(100), X], columns=["Intercept", *"abcde"])
    named, plain = (MASVMClassifier().fit(data, y) for data in (frame, frame.to_numpy()))
    np.testing.assert_allclose(named.coef_, plain.coef_)
    np.testing.assert_array_equal(named.predict(frame), plain.predict(frame.to_numpy()))


def test_missing_cells_are_filled():
    y, X = probit(5).sample(200, 0)
    X[(y > 0) & (np.arange(200) % 2 == 0), 1] = np.nan
    model, complete = MASVMClassifier().fit(X, y), ~np.isnan(X).any(axis=1)
    scores = model.decision_function(X)
    np.testing.assert_allclose(scores, MASVM(y, X).fit().predict(which="score"))
    np.testing.assert_allclose(scores[complete], X[complete] @ model.coef_[0] + model.intercept_)
    with pytest.warns(ImputationWarning):
        assert np.isfinite(model.decision_function(np.full((1, 5), np.nan))).all()
    with pytest.raises(ValueError, match="NaN"):
        MASVMClassifier(missing="raise").fit(X, y)


def test_masks_as_splits_and_one_weight_for_all():
    y, X = probit(5).sample(90, 3)
    folds = np.arange(90) % 3
    masks = [(folds != fold, folds == fold) for fold in range(3)]
    by_masks = MASVMClassifier(cv=masks).fit(X, y, sample_weight=2.0)
    by_labels = MASVMClassifier(cv=folds).fit(X, y, sample_weight=np.full(90, 2))
    np.testing.assert_array_equal(by_masks.coef_, by_labels.coef_)


def test_wrapped_frames_are_matched_by_name_or_refused():
    narwhals = pytest.importorskip("narwhals")
    y, X = probit(4).sample(60, 0)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = MASVMClassifier().fit(frame, y)
    np.testing.assert_array_equal(model.predict(narwhals.from_native(frame)), model.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        model.predict(narwhals.from_native(frame[list("dcba")]))


def test_any_whole_numbers_can_be_classes():
    codes = np.arange(64) % 16
    X = codes[:, None] + np.random.default_rng(0).normal(0, 0.05, (64, 1))
    assert MASVMClassifier().fit(X, 2000 + codes).score(X, 2000 + codes) > 0.9
