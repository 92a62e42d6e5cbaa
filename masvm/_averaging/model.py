"""Model averaging of linear support vector machines."""

from collections.abc import Sequence
from typing import Any

from masvm._averaging.arguments import check_settings
from masvm._averaging.balancing import fit_classifier
from masvm._averaging.results import MASVMResults
from masvm._model.classifier import Classifier, ClassWeight
from masvm._results.observations import Observations
from masvm._util.workers import Workers


class MASVM(Classifier):
    """A weighted average of linear SVMs, with the weights chosen by cross-validation.

    Each candidate is an unpenalised hinge-loss fit on a set of terms. The weights minimise the
    leave-one-out hinge loss of the average, which is again one linear classifier.

    Parameters
    ----------
    y : array-like
        Labels of two classes, of any type.
    X : DataFrame, array, dict or sparse matrix
        Covariates, without a constant. An array's columns are named x1, x2, ...
    positive : optional
        The label of the positive class. By default the later one in sorted or category order.
    missing : {"drop", "raise"}
        What to do with rows that have a missing cell.
    sample_weight : array-like or str, optional
        Multiplies each row's loss. A string names a column.
    class_weight : "auto", None, "balanced" or dict
        Multiplies each class's loss. "auto" uses none, unless the fit is then constant, or nearly
        so. Then it balances the classes, and sets the threshold where the probability is one half.
        "balanced" gives class c the weight n / (2 n_c).

    Examples
    --------
    >>> from statsmodels.datasets import anes96
    >>> data = anes96.load_pandas().data
    >>> res = MASVM.from_formula("vote ~ . - popul", data).fit()
    >>> res.order[0]
    'PID'
    """

    class_weight: ClassWeight = "auto"

    def __init__(
        self,
        y: Any,
        X: Any,
        *,
        positive: Any = None,
        missing: str = "drop",
        sample_weight: Any = None,
        class_weight: ClassWeight = "auto",
    ) -> None:
        super().__init__(
            y,
            X,
            positive=positive,
            missing=missing,
            sample_weight=sample_weight,
            class_weight=class_weight,
        )

    def fit(
        self,
        *,
        order: str | Sequence[str] = "l1",
        n_models: int | None = None,
        candidates: Sequence[Sequence[str]] | None = None,
        keep: str | Sequence[str] | None = None,
        order_folds: int | None = 10,
        cv: Any = "loo",
        groups: Any = None,
        weighting: str = "cv",
        library: str = "nested",
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> MASVMResults:
        """Order the terms, fit and cross-validate the candidates, and average them.

        Parameters
        ----------
        order : {"l1", "kolmogorov", "mean_variance", "information_gain"} or list of terms
            Candidate k holds the first k terms: by first entry on the L1-SVM path, by a marginal
            filter, or as listed.
        n_models : int, optional
            The number of candidates. By default every term is used if there are at most
            min(50, n / 5) design columns, and else terms are added up to sqrt(n) columns.
        candidates : list of lists of terms, optional
            Candidates of your own, nested or not, in place of `order` and `n_models`.
        keep : term or list of terms, optional
            Terms that every candidate contains.
        order_folds : int or None
            Each row is scored under an ordering made without its fold, one of this many. None
            orders once on all rows, as the paper does, which makes the CV loss optimistic.
        cv : "loo", int or array-like
            Leave out one row at a time, or one of this many stratified folds, or the folds that
            these labels give, one for each row. The ordering then uses the same folds.
        groups : array-like or str, optional
            Rows of one group are left out together, and share a fold. A string names a column.
        weighting : {"cv", "select", "aew", "equal"}
            MA-SVM; MS-SVM, which picks one candidate and clips its score to [-1, 1]; exponential
            weights; or equal weights.
        library : {"nested", "extended"}
            "extended" averages several families of candidates, penalised ones too.
        random_state : int, Generator or None
            Seeds the folds.
        n_jobs : int, optional
            Threads; by default every usable core. Results do not depend on it.
        progress : bool, optional
            Whether to show a bar. By default it appears once the fit has taken two seconds.

        Returns
        -------
        MASVMResults
        """
        workers = Workers(n_jobs, progress)
        design, problem = self._prepare(groups, self.class_weight)
        settings = check_settings(
            design,
            order=order,
            n_models=n_models,
            candidates=candidates,
            keep=keep,
            order_folds=order_folds,
            cv=cv,
            weighting=weighting,
            library=library,
            random_state=random_state,
        )
        fit = fit_classifier(problem, settings, workers, auto_balance=self._asks_for("auto"))
        sample = Observations.describe(design, fit.problem)
        return MASVMResults._collect(fit, sample, settings, balanced=self._asks_for("balanced"))
