"""Several classifiers on the same samples, as in section 5 of the paper."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from masvm._design import Inputs
from masvm._report.tables import Summary, Table
from masvm._util.checks import between, choice, whole_number
from masvm._util.text import shorten, suggestion
from masvm.simulate import _plots as plots
from masvm.simulate._methods import DEFAULT_METHODS, METHODS, CodedRows
from masvm.simulate._population import GaussianDesign
from masvm.simulate._runner import replicate
from masvm.simulate._trials import TEST_ROWS, Draw, Split, fit_copy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURES = {"error": "test error", "hinge": "test hinge loss"}


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    table : DataFrame
        A row per replication and method: ``rep``, ``method``, the test ``error`` rate and the
        test ``hinge`` loss. That loss is NaN for a classifier without a `decision_function`.
    facts : dict
        What was run, as the summary shows it.
    notes : list of str
        How the figures were got.
    """

    table: pd.DataFrame
    facts: dict[str, object]
    notes: list[str]

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @property
    def means(self) -> pd.DataFrame:
        """A row per method: mean ``error``, ``hinge`` and ``difference``, each with its ``_se``.

        ``difference`` is the error less that of the first method on the same sample. Standard
        errors are those of a mean over the replications.
        """
        first = self.table.groupby("rep")["error"].transform("first")
        paired = self.table.assign(difference=self.table["error"] - first)
        by_method = paired.groupby("method", sort=False)
        columns = {}
        for name in ("error", "hinge", "difference"):
            columns[name], columns[f"{name}_se"] = by_method[name].mean(), by_method[name].sem()
        return pd.DataFrame(columns)

    def summary(self) -> Summary:
        """Return each method's mean test error and hinge loss, with Monte Carlo errors."""
        formats = {
            "error": "{:.2%}",
            "error_se": "{:.2%}",
            "difference": "{:+.2%}",
            "difference_se": "{:.2%}",
            "hinge": "{:.4f}",
            "hinge_se": "{:.4f}",
        }
        rows = [
            [shorten(name, 24)]
            + ["" if np.isnan(row[key]) else form.format(row[key]) for key, form in formats.items()]
            for name, row in self.means.iterrows()
        ]
        rows[0][3:5] = "", ""
        headers = ["method", "error", "se", "vs first", "se", "hinge", "se"]
        paired = "'vs first' is the error less the first method's on the same sample."
        return Summary(
            "Comparison of classifiers",
            list(self.facts.items()),
            [Table("Test error and hinge loss", headers, rows)],
            [f"se is the Monte Carlo standard error of the mean. {paired}", *self.notes],
        )

    def plot(self, which: str = "error", ax: "Axes | None" = None) -> "Axes":
        """Plot each method's mean "error" or "hinge" loss, and return the axes."""
        choice(which, "which", _MEASURES)
        means = self.means
        ax = plots.intervals(means[which], means[f"{which}_se"], ax)
        ax.set_xlabel(f"mean {_MEASURES[which]}, with two standard errors")
        return ax


def compare(
    design_or_data: Any,
    formula: str | None = None,
    *,
    n: int | None = None,
    reps: int = 100,
    seed: int = 0,
    methods: Iterable[Any] | Mapping[str, Any] = DEFAULT_METHODS,
    classifiers: Iterable[Any] | Mapping[str, Any] = (),
    train_size: float | None = None,
    groups: Any = None,
    positive: Any = None,
    missing: str = "drop",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Fit several methods to the same samples, and compare their test error and hinge loss.

    Parameters
    ----------
    design_or_data : GaussianDesign, DataFrame or (y, X)
        A design gives new samples and exact risks. Data are split at random, again and again.
    formula : str, optional
        Needed for a frame, as in `MASVM.from_formula`.
    n : int, default 100
        Rows in a sample of a design. Sample `rep` is ``design.sample(n, [seed, n, rep])``.
    reps : int
        Samples or splits.
    seed : int
    methods : list or dict
        Any of "MA-SVM", "MA-SVM (paper)", "MS-SVM", "AEW", "SCAD-SVM", "L1-SVM" and "SVM", which
        are the default, and "MA-SVM (extended)". The first is the baseline of the differences.
    classifiers : list or dict
        scikit-learn classifiers to add. Each is cloned and fitted to the design columns, with
        labels +1 and -1. The keys of a dict name them.
    train_size : float, default 0.5
        The share of each class that a split of data trains on.
    groups : str or array, optional
        Rows of one group stay on one side of a split, and are left out together in a named method.
    positive, missing
        As for `MASVM`.
    n_jobs : int, optional
        Workers. By default an enclosing `joblib.parallel_config` decides, and without one a long
        job uses every core. The results do not depend on it.
    progress : bool, optional
        Whether to show a bar. By default it appears after two seconds.

    Returns
    -------
    Comparison
    """
    reps, seed = whole_number(reps, "reps", 1), whole_number(seed, "seed", 0)
    entrants = _name(methods, classifiers)
    trial: Callable[[list[int]], Draw | Split]
    facts: dict[str, object]
    if isinstance(design_or_data, GaussianDesign):
        _refuse(
            "a design", formula=formula, train_size=train_size, groups=groups, positive=positive
        )
        design, n = design_or_data, whole_number(100 if n is None else n, "n", 4)
        trial, key = partial(Draw, design, n), [seed, n]
        facts = {"Design": repr(design), "Bayes error": f"{design.bayes_error:.2%}"}
        facts |= {"Rows": n, "Samples": reps}
        notes = ["The risks of linear SVMs are exact."]
        if not all(isinstance(method, str) for method in entrants.values()):
            notes = [f"{notes[0]} Added classifiers are tested on {TEST_ROWS:,} new rows."]
    else:
        _refuse("data, whose splits train_size sets", n=n)
        share = between(0.5 if train_size is None else train_size, "train_size", 0, 1)
        built = _read(design_or_data, formula, positive=positive, missing=missing).design(groups)
        data = CodedRows(built.y, built.X, built.starts, built.groups)
        trial, key = partial(Split.at_random, data, share), [seed]
        facts = {"Response": shorten(built.response_name, 24), "Rows": len(built.y)}
        facts |= {"Rows dropped": built.n_dropped, "Columns": built.X.shape[1]}
        facts |= {"Splits": reps, "Trained on": f"{share:.0%}"}
        notes = ["Splits share rows, so se says how sure the mean is for this data set alone."]
    seeds = [[*key, rep] for rep in range(reps)]
    losses = replicate(partial(_run, trial, list(entrants.values())), seeds, n_jobs, progress)
    index = pd.MultiIndex.from_product([range(reps), entrants], names=["rep", "method"])
    table = pd.DataFrame(np.concatenate(losses), index, list(_MEASURES)).reset_index()
    return Comparison(table, facts, notes)


def _run(
    make_trial: Callable[[list[int]], Draw | Split], methods: list[Any], seed: list[int]
) -> list[tuple[float, float]]:
    trial = make_trial(seed)
    return [
        trial.score_rule(METHODS[method](trial.training)._rule)
        if isinstance(method, str)
        else trial.score_classifier(fit_copy(method, trial.training, seed))
        for method in methods
    ]


def _name(*collections: Any) -> dict[str, Any]:
    """Return the methods by the names that the table gives them."""
    pairs: list[tuple[str, Any]] = []
    for given in collections:
        if isinstance(given, Mapping):
            pairs += [(str(name), method) for name, method in given.items()]
        else:
            listed = [given] if isinstance(given, str) or hasattr(given, "fit") else given
            pairs += [(m if isinstance(m, str) else type(m).__name__, m) for m in listed]
    named: dict[str, Any] = {}
    for name, method in pairs:
        if name in named:
            raise ValueError(f"two methods are called {name!r}: name them with a dict")
        if not isinstance(method, str):
            _require_classifier(method)
        elif method not in METHODS:
            raise ValueError(f"{method!r} is not a method. {suggestion(method, METHODS)}")
        named[name] = method
    if not named:
        raise ValueError("methods is empty, so there is nothing to compare")
    return named


def _require_classifier(method: Any) -> None:
    if hasattr(method, "get_params") and not isinstance(method, type):
        from sklearn.base import is_classifier

        if is_classifier(method):
            return
    raise TypeError(f"a method must be a name or a scikit-learn classifier, not {method!r}")


def _read(data: Any, formula: str | None, **options: Any) -> Inputs:
    if formula is not None:
        return Inputs.from_formula(formula, data, **options)
    if isinstance(data, tuple) and len(data) == 2:
        return Inputs.from_arrays(*data, **options)
    raise TypeError(
        "compare takes a design from probit() or lda(), a pair (y, X), or a frame and a formula "
        "such as 'y ~ .'"
    )


def _refuse(source: str, **arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"{name} does not apply to {source}")
