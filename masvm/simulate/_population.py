"""A population to sample from and to take exact risks over."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from masvm._util.arrays import Floats, Ints
from masvm._util.checks import whole_number
from masvm._util.memory import require_memory
from masvm.simulate._margins import Margins
from masvm.simulate._scores import ScoreLaw

Seed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None

# Rows are correlated in blocks of this many cells, so that a sample needs no second copy.
_BLOCK = 2**16


class GaussianDesign(ABC):
    """A population with normal covariates and equally likely classes, made by `probit` or `lda`.

    Its methods take a rule's `params` as a fit gives them: a Series indexed by ``Intercept`` and
    any of ``x1``, ``x2``, ..., where an absent name counts as 0. An array holds the intercept and
    then every slope. A DataFrame or matrix holds a rule in each row. A positive score predicts +1.
    """

    rho: float

    @property
    @abstractmethod
    def n_columns(self) -> int:
        """The number of covariates in a sample."""

    @property
    @abstractmethod
    def bayes_error(self) -> float:
        """The least error rate of any rule."""

    @cached_property
    def names(self) -> pd.Index:
        """``Intercept``, ``x1``, ``x2``, ...: the index of a fit's `params`."""
        return pd.Index(["Intercept", *(f"x{j + 1}" for j in range(self.n_columns))])

    def sample(self, n: int, seed: Seed = None) -> tuple[Ints, Floats]:
        """Draw `n` independent rows.

        Parameters
        ----------
        n : int
        seed : int, sequence of int, SeedSequence or Generator, optional
            Without one, every call gives a new sample.

        Returns
        -------
        y : ndarray, shape (n,)
            +1 or -1.
        X : ndarray, shape (n, n_columns)
        """
        n = whole_number(n, "n", 1)
        job = f"A sample of {n:,} rows and {self.n_columns:,} columns"
        require_memory(8 * n * (self.n_columns + 3), job, "Use a smaller n or p.")
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((n, self.n_columns))
        chain = X[:, : self._correlated]
        step = max(1, _BLOCK // chain.shape[1])
        for start in range(0, n, step):
            rows = chain[start : start + step]
            rows[:, 1:] *= np.sqrt(1 - self.rho**2)
            rows[:] = lfilter([1.0], [1.0, -self.rho], rows)
        return self._label(X, rng), X

    def hinge_risk(self, params: Any, clipped: bool = False) -> Any:
        """Return the expected hinge loss of a rule on a new row, or of each of several rules.

        Parameters
        ----------
        params : Series, DataFrame or array
        clipped : bool
            Whether the score is first clipped to [-1, 1], as MS-SVM's is.
        """
        margins = self.margins(params)
        return _per_rule(margins.hinge_risk(np.eye(len(margins.gain)), clipped), params)

    def error_rate(self, params: Any) -> Any:
        """Return the probability that a rule misclassifies a new row, or that each rule does."""
        margins = self.margins(params)
        return _per_rule(margins.error_rate(np.eye(len(margins.gain))), params)

    def auc(self, params: Any, clipped: bool = False) -> Any:
        """Return the area under the ROC curve of a rule, or of each of several rules.

        The arguments are those of `hinge_risk`. Scores that clipping ties count half.
        """
        margins = self.margins(params)
        areas = [ScoreLaw.of(margins, k, clipped).auc() for k in range(len(margins.gain))]
        return _per_rule(np.array(areas), params)

    def best_weights(self, model_params: Any) -> pd.Series:
        """Return the weights on the simplex whose average of the given rules has the least risk.

        That risk, ``hinge_risk(weights @ model_params)``, is the paper's xi_n.

        Parameters
        ----------
        model_params : DataFrame or array
            A rule in each row, such as the `model_params` of a fit.
        """
        index = model_params.index if isinstance(model_params, pd.DataFrame) else None
        return pd.Series(self.margins(model_params).best_weights(), index, name="weight")

    def population_params(self, terms: Iterable[str] | None = None) -> pd.Series:
        """Return the coefficients with the least hinge risk among rules that use only `terms`.

        They are the limit of that candidate's fit as n grows.

        Parameters
        ----------
        terms : list of str, optional
            Covariates, such as ``["x1", "x2"]``. By default, all of them.

        Returns
        -------
        Series
            ``Intercept``, then the slopes of `terms`.
        """
        names = self.names[1:] if terms is None else [terms] if isinstance(terms, str) else terms
        places = self._places(["Intercept", *names])
        columns = places[1:] - 1
        rule = np.zeros(len(self.names))
        # The best direction has the most gain per unit of noise, and by symmetry no offset.
        if np.any(self._shift[columns]):
            shift = self._shift[columns] / np.max(np.abs(self._shift[columns]))
            rule[places[1:]] = self._solve(columns, shift)
            rule[0] = -rule[1:] @ self._centre
            rule /= np.sqrt(self.margins(rule).covariance[0, 0])
            rule *= self.margins(rule).best_multiple()
        return pd.Series(rule[places], self.names[places])

    def margins(self, params: Any) -> Margins:
        """Return the joint law of the margins of one or more rules."""
        rules = self._rules(params)
        slopes = rules[:, 1:]
        gain = slopes @ self._shift
        covariance = self._times_sigma(slopes) @ slopes.T - self._explained * np.outer(gain, gain)
        return Margins(*self._latent, rules[:, 0] + slopes @ self._centre, gain, covariance)

    def _rules(self, params: Any) -> Floats:
        values = np.atleast_2d(np.asarray(params, dtype=float))
        if not np.isfinite(values).all():
            raise ValueError("params holds missing or infinite values")
        labels = params.axes[-1] if isinstance(params, pd.Series | pd.DataFrame) else None
        if labels is not None and not isinstance(labels, pd.RangeIndex):
            rules = np.zeros((len(values), len(self.names)))
            rules[:, self._places(labels)] = values
            return rules
        if values.shape[1:] != self.names.shape:
            raise ValueError(
                f"params without names must hold the intercept and {self.n_columns} slopes, "
                f"but its shape is {np.shape(params)}"
            )
        return values

    def _places(self, labels: Any) -> Ints:
        places = self.names.get_indexer(labels)
        if np.any(places < 0):
            raise ValueError(
                f"{labels[int(np.argmin(places))]!r} is not in this design, "
                f"which has Intercept and x1 to x{self.n_columns}"
            )
        if len(np.unique(places)) < len(places):
            raise ValueError(f"{self.names[np.argmax(np.bincount(places))]!r} is named twice")
        return places

    def _times_sigma(self, rows: Floats) -> Floats:
        """Multiply by the correlation matrix without forming it: one pass in each direction."""
        product = rows.copy()
        chain = rows[..., : self._correlated]
        forward = lfilter([1.0], [1.0, -self.rho], chain)
        backward = lfilter([1.0], [1.0, -self.rho], chain[..., ::-1])[..., ::-1]
        product[..., : self._correlated] = forward + backward - chain
        return product

    def _solve(self, columns: Ints, vector: Floats) -> Floats:
        """Solve with the correlation matrix of `columns`, whose inverse is tridiagonal."""
        order = np.argsort(columns)
        ranked, values = columns[order], vector[order]
        link = np.where(ranked[1:] < self._correlated, self.rho ** np.diff(ranked), 0)
        values[1:] = (values[1:] - link * values[:-1]) / (1 - link**2)
        values[:-1] -= link * values[1:]
        return values[np.argsort(order)]

    @property
    @abstractmethod
    def _correlated(self) -> int:
        """How many leading covariates have the correlation rho^|i - j|."""

    @property
    @abstractmethod
    def _latent(self) -> tuple[Floats, Floats]:
        """Values of t and their probabilities. See `_margins.py` for t, centre, shift and C."""

    @property
    @abstractmethod
    def _centre(self) -> Floats: ...

    @property
    @abstractmethod
    def _shift(self) -> Floats: ...

    @property
    @abstractmethod
    def _explained(self) -> float:
        """C is the correlation matrix less this multiple of the outer product of the shift."""

    @abstractmethod
    def _label(self, X: Floats, rng: np.random.Generator) -> Ints:
        """Return labels for centred, correlated rows, which it may move."""


def _per_rule(values: Floats, params: Any) -> Any:
    if isinstance(params, pd.DataFrame):
        return pd.Series(values, params.index)
    return values if np.ndim(params) == 2 else float(values[0])
