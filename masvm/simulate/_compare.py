"""Several classifiers on the same samples, as in section 5 of the paper."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from masvm._design import Inputs
from masvm._util.checks import choice, is_list, whole_number
from masvm._util.text import listing, shorten, suggestion
from masvm.simulate._arguments import sample_sizes, training_shares
from masvm.simulate._comparison import Comparison
from masvm.simulate._methods import DEFAULT_METHODS, METHODS, CodedRows
from masvm.simulate._population import GaussianDesign
from masvm.simulate._runner import replicate
from masvm.simulate._trials import TEST_ROWS, Draw, Measures, Split, fit_copy


def compare(
    design_or_data: Any,
    formula: str | None = None,
    *,
    n: int | Iterable[int] | None = None,
    reps: int = 100,
    seed: int = 0,
    methods: Iterable[Any] | Mapping[str, Any] = DEFAULT_METHODS,
    classifiers: Iterable[Any] | Mapping[str, Any] = (),
    train_size: float | Iterable[float] | None = None,
    groups: Any = None,
    positive: Any = None,
    missing: str = "drop",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Fit several methods to the same samples, and compare them on new rows.

    The measures are the error rate, the hinge loss, the AUC, and the log loss of the calibrated
    probabilities.

    Parameters
    ----------
    design_or_data : GaussianDesign, DataFrame or (y, X)
        A design gives new samples and exact risks. Data are split at random, again and again.
    formula : str, optional
        Needed for a frame, as in `MASVM.from_formula`.
    n : int or list of int, default 100
        Rows in a sample of a design. Sample `rep` is ``design.sample(n, [seed, n, rep])``.
        A list repeats the comparison at each size.
    reps : int
        Samples or splits.
    seed : int
        Another gives other samples or splits.
    methods : list or dict
        Any of "MA-SVM", "MA-SVM (paper)", "MS-SVM", "AEW", "SCAD-SVM", "L1-SVM" and "SVM", which
        are the default, and "MA-SVM (extended)". The first is the baseline of the differences.
    classifiers : list or dict
        scikit-learn classifiers to add. Each is cloned and fitted to the design columns, with
        labels +1 and -1. The keys of a dict name them.
    train_size : float or list of float, default 0.5
        The share of each class that a split of data trains on. A list repeats the comparison.
    groups : str or array, optional
        Rows of one group stay on one side of a split, and are left out together in a named method.
    positive : optional
        The label of the positive class, as for `MASVM`.
    missing : {"drop", "raise"}
        What to do with rows that have a missing cell. They cannot be filled, as every method
        gets the same columns, and fills learnt from all rows would have seen the test rows.
    n_jobs : int, optional
        Workers. By default an enclosing `joblib.parallel_config` decides, and without one a long
        job uses every core. The results do not depend on it.
    progress : bool, optional
        Whether to show a bar. By default it appears after two seconds.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from masvm.simulate import compare, probit
    >>> result = compare(probit(p=20), n=[50, 200], reps=3, methods=["MA-SVM", "MS-SVM"])
    >>> auc = result.means["auc"]
    >>> bool(auc[200, "MA-SVM"] > auc[50, "MA-SVM"])
    True
    """
    reps, seed = whole_number(reps, "reps", 1), whole_number(seed, "seed", 0)
    entrants = _name(methods, classifiers)
    sizes: list[Any]
    tasks: list[tuple[Any, list[int]]]
    trial: Callable[[Any, list[int]], Draw | Split]
    facts: dict[str, object]
    if isinstance(design_or_data, GaussianDesign):
        _refuse(
            "a design", formula=formula, train_size=train_size, groups=groups, positive=positive
        )
        design, sizes = design_or_data, sample_sizes(100 if n is None else n)
        trial, size_name, several = partial(Draw, design), "n", is_list(n)
        tasks = [(size, [seed, size, rep]) for rep in range(reps) for size in sizes]
        facts = {"Design": repr(design), "Bayes error": f"{design.bayes_error:.2%}"}
        facts |= {"Rows": listing(sizes), "Samples": reps}
        notes = ["The figures of linear SVMs are exact."]
        if not all(isinstance(method, str) for method in entrants.values()):
            notes = [f"{notes[0]} Added classifiers are tested on {TEST_ROWS:,} new rows."]
    else:
        _refuse("data, whose splits train_size sets", n=n)
        sizes = training_shares(0.5 if train_size is None else train_size)
        choice(missing, "missing", ("drop", "raise"))
        built = _read(design_or_data, formula, positive=positive, missing=missing).design(groups)
        data = CodedRows(built.y, built.X, built.starts, built.groups)
        trial, size_name, several = (
            partial(Split.at_random, data),
            "train_size",
            is_list(train_size),
        )
        tasks = [(share, [seed, rep]) for rep in range(reps) for share in sizes]
        facts = {"Response": shorten(built.response_name, 24), "Rows": len(built.y)}
        facts |= {"Rows dropped": built.n_dropped, "Columns": built.X.shape[1]}
        facts |= {"Splits": reps, "Trained on": listing([f"{share:.0%}" for share in sizes])}
        notes = ["Splits share rows, so se says how sure the mean is for this data set alone."]
    rows = replicate(partial(_run, trial, list(entrants.values())), tasks, n_jobs, progress)
    index = pd.MultiIndex.from_product(
        [range(reps), sizes, entrants], names=["rep", size_name, "method"]
    )
    table = pd.DataFrame(np.concatenate(rows), index, Measures._fields).reset_index()
    table.insert(0, size_name, table.pop(size_name))
    table = table.sort_values(size_name, kind="stable", ignore_index=True)
    return Comparison(table if several else table.drop(columns=size_name), facts, notes)


def _run(
    make_trial: Callable[[Any, list[int]], Draw | Split],
    methods: list[Any],
    task: tuple[Any, list[int]],
) -> list[Measures]:
    size, seed = task
    trial, measures = make_trial(size, seed), []
    for method in methods:
        if isinstance(method, str):
            fit = METHODS[method](trial.training)
            measures.append(trial.score_rule(fit._rule, fit._sigmoid))
        else:
            measures.append(trial.score_classifier(fit_copy(method, trial.training, seed)))
    return measures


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
