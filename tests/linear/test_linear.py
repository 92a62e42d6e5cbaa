import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import oracle
from helpers.generated import WELL_SCALED, sample
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import masvm
from masvm import LinearSVM
from masvm._linear.penalised import SlopePenalty
from masvm.simulate import probit

PENALTIES = ["l1", "l2", "scad", "mcp"]
hard_data = given(st.sampled_from(WELL_SCALED), st.integers(0, 10**6), st.floats(0.003, 0.3))
quickly = settings(max_examples=30, derandomize=True, deadline=None)


def fitted(kind, seed, penalty, alpha):
    X, y, weight = sample(kind, seed)
    y[:4], weight[:4] = [1, 1, -1, -1], np.maximum(weight[:4], 1)
    res = LinearSVM(y, X, sample_weight=weight, class_weight=None).fit(penalty, alpha)
    return res, oracle.standardised(X, weight), y, weight, res.standardized_params.to_numpy()


@quickly
@hard_data
def test_l1_reaches_the_linear_programs_optimum(kind, seed, alpha):
    res, Z, y, weight, beta = fitted(kind, seed, "l1", alpha)
    best, _ = oracle.l1_fit(Z, y, weight, np.full(Z.shape[1], alpha))
    reached = oracle.hinge_loss(Z, y, beta, weight) + alpha * np.abs(beta[1:]).sum()
    assert [reached, res.objective] == pytest.approx([best, best], abs=1e-8)


@pytest.mark.parametrize("penalty", ["scad", "mcp"])
@quickly
@hard_data
def test_a_concave_fit_is_stationary_and_improves_on_l1(penalty, kind, seed, alpha):
    res, Z, y, weight, beta = fitted(kind, seed, penalty, alpha)
    size = np.abs(beta[1:])
    if penalty == "scad":
        levels = np.where(size <= alpha, alpha, np.maximum(3.7 * alpha - size, 0) / 2.7)
    else:
        levels = np.maximum(alpha - size / 3, 0)
    best, _ = oracle.l1_fit(Z, y, weight, levels)
    assert oracle.hinge_loss(Z, y, beta, weight) + levels @ size == pytest.approx(best, abs=1e-8)
    assert res.objective <= fitted(kind, seed, "l1", alpha)[0].objective + 1e-9


@pytest.mark.parametrize("penalty", [SlopePenalty("scad", 3.7), SlopePenalty("mcp", 2.0)])
@pytest.mark.parametrize("slope", [0.1, -0.3, 2.0])
def test_a_penalty_is_the_integral_of_its_derivative(penalty, slope):
    midpoints = slope * (np.arange(10_000) + 0.5) / 10_000
    integral = abs(slope) * penalty.derivative(midpoints, 0.2).mean()
    assert penalty.value(np.array([slope]), 0.2) == pytest.approx(integral, abs=1e-7)


def test_l2_matches_libsvm():
    y, X = probit(6).sample(120, 0)
    res = LinearSVM(y, X, class_weight={1: 2.0}).fit("l2", 0.05)
    total = len(y) + (y > 0).sum()
    peer = SVC(kernel="linear", C=1 / (0.05 * total), class_weight={1: 2.0}, tol=1e-9)
    peer.fit(oracle.standardised(X), y)
    np.testing.assert_allclose(
        res.standardized_params, [*peer.intercept_, *peer.coef_[0]], atol=1e-5
    )


@pytest.mark.parametrize("shape", [(150, 4), (30, 12), (25, 60)])
@pytest.mark.parametrize("conflict", [False, True])
def test_the_unpenalised_fit_follows_the_tie_rule(shape, conflict):
    y, X = probit(shape[1]).sample(shape[0], 1)
    if conflict:
        X[0], y[0] = X[1], -y[1]
    expected = oracle.hinge_fit(oracle.standardised(X), y.astype(float))
    for res in LinearSVM(y, X).fit(), LinearSVM(y, X).fit("l1", 0):
        np.testing.assert_allclose(res.standardized_params, expected, atol=1e-4)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_tuning_equals_separate_fits_on_each_fold(penalty):
    y, X = probit(15).sample(60, 2)
    folds, alphas, Z = np.arange(60) % 3, [0.3, 0.1, 0.03], oracle.standardised(X)
    res = LinearSVM(y, X).fit(penalty, alphas[::-1], cv=folds)
    assert res.path.index.tolist() == alphas
    assert res.alpha == res.path["cv_loss"].idxmin()
    assert res.cv_loss == pytest.approx(res.path["cv_loss"].min())
    for alpha, params in res.path_params.iterrows():
        alone = LinearSVM(y, X).fit(penalty, alpha, cv=folds)
        np.testing.assert_allclose(params, alone.params[params.index], atol=1e-8)
        assert alone.cv_loss == pytest.approx(res.path["cv_loss"][alpha])
    if penalty == "l1":
        for fold in range(3):
            _, beta = oracle.l1_fit(Z, y, 1.0 * (folds != fold), np.full(15, res.alpha))
            rows = folds == fold
            np.testing.assert_allclose(res.cv_scores[rows], beta[0] + Z[rows] @ beta[1:], atol=1e-6)


def test_leave_one_out_scores_are_exact():
    y, X = probit(4).sample(40, 3)
    expected = oracle.loo_margins(oracle.standardised(X), y.astype(float))
    np.testing.assert_allclose(y * LinearSVM(y, X).fit(cv="loo").cv_scores, expected, atol=1e-4)
    model = LinearSVM(y, X)
    tuned = model.fit("l1", [0.1, 0.01], cv="loo")
    assert tuned.cv_loss == pytest.approx(model.fit("l1", tuned.alpha, cv=40).cv_loss)


def test_the_path_starts_where_the_first_slope_enters():
    y, X = probit(8).sample(70, 4)
    path = LinearSVM(y, X).fit("l1").path
    top = oracle.lambda_max(oracle.standardised(X), y, np.ones(70), np.ones(8))
    assert path.index[0] == pytest.approx(top, rel=1e-5)
    assert path["nonzero"].iloc[0] == 0 < path["nonzero"].iloc[1]


@pytest.mark.parametrize("penalty", ["scad", "mcp"])
def test_svmic_finds_the_true_columns_and_leaves_their_slopes_unshrunk(penalty):
    y, X = probit(200).sample(400, 5)
    res = LinearSVM(y, X).fit(penalty, criterion="svmic")
    assert res.selected == ["x1", "x2", "x3", "x4"]
    np.testing.assert_allclose(res.params[:5], LinearSVM(y, X[:, :4]).fit().params)
    price = np.log(400) * np.log(np.log(400))
    assert res.path["svmic"].min() == pytest.approx(400 * res.loss + 4 * price)


@pytest.mark.parametrize("penalty", ["l1", "scad"])
def test_stopping_early_keeps_the_choice_of_the_whole_path(penalty):
    y, X = probit(300).sample(150, 6)
    res = LinearSVM(y, X).fit(penalty)
    whole = LinearSVM(y, X).fit(penalty, res.path.index[0] * np.logspace(0, -2, 37))
    assert len(res.path) < len(whole.path)
    assert res.alpha == pytest.approx(whole.alpha)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_groups_keep_copies_of_a_row_from_scoring_it(penalty):
    y, X = probit(80, beta=[]).sample(40, 7)
    model = LinearSVM(y.repeat(3), X.repeat(3, axis=0))
    leaky, grouped = model.fit(penalty), model.fit(penalty, groups=np.arange(40).repeat(3))
    assert leaky.cv_loss < 0.4 * leaky.null_loss
    assert grouped.cv_loss > 0.9 * grouped.null_loss


@pytest.mark.parametrize("penalty", [None, *PENALTIES])
def test_a_fold_may_hold_a_whole_class(penalty):
    y, X = probit(4).sample(40, 8)
    res = LinearSVM(y, X).fit(penalty, groups=np.where(y > 0, -1, np.arange(40)))
    np.testing.assert_array_equal(res.cv_scores[y > 0], -1)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_units_order_coding_and_threads_change_no_score(penalty, monkeypatch):
    monkeypatch.setattr("masvm._util.workers._WORTH_THREADS", 0)
    y, X = probit(60).sample(50, 9)
    folds, order = np.arange(50) % 5, np.random.default_rng(0).permutation(50)
    one = LinearSVM(y, X).fit(penalty, cv=folds, n_jobs=1)
    moved = X[order, ::-1] * np.logspace(-9, 9, 60)
    other = LinearSVM(-y[order], moved).fit(penalty, cv=folds[order], n_jobs=3)
    assert other.alpha == pytest.approx(one.alpha)
    scores = one.predict(which="score").to_numpy()
    np.testing.assert_allclose(-other.predict(which="score"), scores[order], atol=1e-7)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_no_slopes_and_equal_classes_give_an_intercept_of_zero(penalty):
    y, X = np.repeat([0, 1], 100), np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (50, 1))
    res = LinearSVM(y, X).fit(penalty)
    np.testing.assert_allclose(res.params, 0, atol=1e-12)
    assert res.loss == pytest.approx(1)


@pytest.mark.parametrize("penalty", [None, "l1", "l2"])
def test_auto_class_weights_rank_rows_where_a_constant_is_optimal(penalty):
    rng = np.random.default_rng(10)
    y = rng.random(600) < 0.15
    X = rng.normal(size=(600, 3)) + 0.5 * y[:, None]
    plain = LinearSVM(y, X, class_weight=None).fit(penalty)
    assert not plain.selected
    assert "class_weight='auto'" in " ".join(plain.summary().notes)
    res = LinearSVM(y, X).fit(penalty)
    assert roc_auc_score(y, res.predict(which="score")) > roc_auc_score(y, X.sum(axis=1)) - 0.02
    np.testing.assert_array_equal(res.predict(), res.predict(which="prob") > 0.5)


def test_probabilities_are_calibrated_where_the_fit_separates_noise():
    y, X = probit(200, beta=[]).sample(80, 11)
    res = LinearSVM(y, X).fit()
    assert res.loss == pytest.approx(0, abs=1e-8)
    assert res.predict(which="prob").between(0.2, 0.8).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": "l2", "alpha": 0.1},
        {"penalty": "mcp", "criterion": "svmic"},
        {"penalty": "l1", "criterion": "cv1se", "keep": "g"},
    ],
)
def test_saved_and_pickled_results_agree(options, tmp_path):
    y, X = probit(4).sample(120, 12)
    data = pd.DataFrame(X, columns=list("abcd")).assign(y=y, g=np.tile(list("uvw"), 40))
    res = LinearSVM.from_formula("y ~ .", data).fit(**options)
    res.save(tmp_path / "fit")
    assert X[0, 0].tobytes() not in (tmp_path / "fit").read_bytes()
    for copy in masvm.load(tmp_path / "fit"), pickle.loads(pickle.dumps(res)):
        assert str(copy.summary()) == str(res.summary())
        pd.testing.assert_series_equal(copy.predict(data, "prob"), res.predict(data, "prob"))


@pytest.mark.parametrize("criterion", ["cv", "svmic"])
def test_plots_draw_the_path(criterion):
    from matplotlib.figure import Figure

    y, X = probit(12).sample(100, 13)
    res = LinearSVM(y, pd.DataFrame(X).rename(columns={0: "$a$"})).fit("l1", criterion=criterion)
    figure = Figure()
    left, right = figure.subplots(1, 2)
    np.testing.assert_array_equal(res.plot_cv(left).lines[0].get_ydata(), res.path.iloc[:, 2])
    lines = {line.get_label(): line for line in res.plot_path(right).lines}
    expected = res.path_params["$a$"] * X[:, 0].std()
    np.testing.assert_allclose(lines[r"\$a\$"].get_ydata(), expected)
    figure.draw_without_rendering()
    with pytest.raises(ValueError, match="no path"):
        LinearSVM(y, X).fit().plot_path()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "lasso"}, "penalty must be"),
        ({"alpha": 0.1}, "name one too"),
        *[
            ({"penalty": "l1", "alpha": alpha}, "alpha must be")
            for alpha in (-1, np.nan, np.inf, "0.1", True, [], [0.1, 0], [[0.1]])
        ],
        ({"penalty": "scad", "gamma": 2}, "above 2"),
        ({"penalty": "l1", "gamma": 3}, "concavity"),
        ({"penalty": "l1", "criterion": "bic"}, "criterion must be"),
        ({"penalty": "l2", "criterion": "svmic"}, "never drops"),
        ({"penalty": "l1", "alpha": 0.1, "criterion": "svmic"}, "leave alpha out"),
        ({"penalty": "l1", "alpha": 0.1, "criterion": "cv1se"}, "leave alpha out"),
        ({"penalty": "l1", "keep": "x9"}, "x9"),
        ({"penalty": "l1", "cv": 1}, "cv must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        LinearSVM(*probit(4).sample(20, 0)).fit(**options)
