"""MA-SVM as a scikit-learn classifier."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from masvm._averaging.model import MASVM
from masvm._core.calibration import Sigmoid
from masvm._util.arrays import Floats, Ints

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "masvm.sklearn needs scikit-learn, which the 'sklearn' extra brings: "
        "pip install 'scikit-learn>=1.7'"
    ) from error

__all__ = ["MASVMClassifier"]


class MASVMClassifier(ClassifierMixin, BaseEstimator):
    """A weighted average of linear SVMs for two classes, which needs no scaling or tuning.

    Parameters
    ----------
    order, n_models, candidates, keep, order_folds, weighting, library, random_state, progress
        As in `masvm.MASVM.fit`. Terms are a frame's column names, or x1, x2, ... for an array.
    cv : "loo", int, splitter or iterable of (train, test)
        Splits must put each row in exactly one test set, and train on all the other rows.
    class_weight : "auto", None, "balanced" or dict
        As in `masvm.MASVM`.
    probability : bool
        Whether to offer `predict_proba`. `decision_function` is then its log-odds, and `predict`
        gives the more probable class. Class weights that you set multiply the odds, as they do
        in `LogisticRegression`; those of "auto" do not.
    n_jobs : int, optional
        Threads. As elsewhere in scikit-learn, None is one and -1 is every core.

    Attributes
    ----------
    classes_ : ndarray, shape (2,)
    coef_, intercept_ : ndarray, shapes (1, n_features_in_) and (1,)
        The decision function, apart from the clipping that ``weighting="select"`` does.
    results_ : MASVMResults
        The fit, with its weights, summary and plots.
    n_features_in_ : int
    feature_names_in_ : ndarray
        If X had text column names.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> MASVMClassifier().fit(X, y).score(X, y) > 0.95
    True
    """

    def __init__(
        self,
        *,
        order: Any = "l1",
        n_models: int | None = None,
        candidates: Any = None,
        keep: Any = None,
        order_folds: int | None = 10,
        cv: Any = "loo",
        weighting: str = "cv",
        library: str = "nested",
        class_weight: Any = "auto",
        probability: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.order = order
        self.n_models = n_models
        self.candidates = candidates
        self.keep = keep
        self.order_folds = order_folds
        self.cv = cv
        self.weighting = weighting
        self.library = library
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the average.

        Parameters
        ----------
        X : array-like or sparse matrix, shape (n, p)
            Numbers, none missing.
        y : array-like, shape (n,)
            Labels of two classes. For more, use `sklearn.multiclass.OneVsRestClassifier`.
        sample_weight : array-like, optional
            Multiplies each row's loss. A row is held out with all its weight.
        groups : array-like, optional
            Rows of one group are held out together.

        Returns
        -------
        self
        """
        if not isinstance(self.probability, bool | np.bool_):
            raise ValueError(f"probability must be True or False, not {self.probability!r}.")
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(classes)} classes. "
                "Wrap the classifier in sklearn.multiclass.OneVsRestClassifier."
            )
        # scikit-learn pairs rows by position, whatever their index.
        weight, groups = (None if v is None else np.asarray(v) for v in (sample_weight, groups))
        options = self.get_params(deep=False)
        del options["probability"], options["class_weight"]
        options |= {"cv": _folds(self.cv, X, y, groups), "groups": groups}
        options["n_jobs"] = 1 if self.n_jobs is None else self.n_jobs
        if hasattr(self, "feature_names_in_"):
            X = pd.DataFrame(_dense(X), columns=self.feature_names_in_, copy=False)
        model = MASVM(
            y,
            X,
            positive=classes[-1],
            missing="raise",
            sample_weight=weight,
            class_weight=self.class_weight,
        )
        self.results_, self.classes_ = model.fit(**options), classes
        self._calibrated = self.probability
        self._offset, self._gain = self._decision_scale()
        params = self._gain * self.results_._rule.params(self.n_features_in_)
        self.intercept_, self.coef_ = params[:1] + self._offset, params[None, 1:]
        return self

    def _decision_scale(self) -> tuple[float, float]:
        """Return the offset and gain that turn a score into the decision function."""
        res = self.results_
        if self.probability:
            y, weight = res._observed.y, res._observed.sample_weight
            # Here a weight above 1 counts as that many rows, as in scikit-learn's own calibration.
            sizes = np.bincount(y > 0, np.maximum(weight, weight > 0)).astype(float)
            sigmoid = Sigmoid.fit(res._held_out_scores, y, weight, sizes)
            negative, positive = (1, 1) if res._rebalanced else res._observed.class_weights
            return sigmoid.intercept + np.log(positive / negative), sigmoid.slope
        # An infinite threshold says that the scores are noise, and all rows get one class.
        return (-res.threshold, 1) if np.isfinite(res.threshold) else (-np.sign(res.threshold), 0)

    def decision_function(self, X: Any) -> Floats:
        """Return a score for each row, which is above 0 where ``classes_[1]`` is predicted."""
        check_is_fitted(self, "results_")
        X, rule = validate_data(self, X, accept_sparse="csr", reset=False), self.results_._rule
        return self._offset + self._gain * rule.score(_dense(X[:, rule.columns]))

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def _offers_probabilities(self) -> bool:
        if not self.probability:
            raise AttributeError("predict_proba needs probability=True.")
        return True

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`, calibrated on held-out scores."""
        log_odds = self.decision_function(X)
        if not self._calibrated:
            raise ValueError("The classifier was fitted with probability=False: fit it again.")
        return expit(np.column_stack([-log_odds, log_odds]))


def _dense(X: Any) -> Floats:
    return X.toarray() if sparse.issparse(X) else X


def _folds(cv: Any, X: Any, y: np.ndarray, groups: Any) -> Any:
    """Turn scikit-learn's splits into a fold number for each row, and pass any other `cv` on."""
    if isinstance(cv, str):
        return cv
    if hasattr(cv, "split"):
        cv = cv.split(X, y, groups)
    if not isinstance(cv, Iterable):
        return cv
    splits = list(cv)
    return splits if all(map(np.isscalar, splits)) else _partition(splits, len(y))


def _partition(splits: list[tuple[Ints, Ints]], n: int) -> Ints:
    folds, times, complete = np.zeros(n, dtype=np.intp), np.zeros(n), True
    for fold, (train, test) in enumerate(splits):
        folds[test] = fold
        times[test] += 1
        complete &= np.array_equal(np.sort(np.concatenate([train, test])), np.arange(n))
    if not complete or (times != 1).any():
        raise ValueError(
            "cv must put each row in exactly one test set and train on all the others, as KFold, "
            "StratifiedKFold and GroupKFold do."
        )
    return folds
