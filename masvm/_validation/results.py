"""What an outer validation found."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from masvm._design import Design, Labels
from masvm._report import accuracy_plots
from masvm._report.accuracy_plots import Predictions
from masvm._util.arrays import Floats, Ints
from masvm._util.checks import between
from masvm._validation.intervals import Sizes, difference_limits, limits
from masvm._validation.measures import HeldOutMeasure, Truth, measure
from masvm._validation.predictions import Scored
from masvm._validation.splits import TrainTest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from masvm._report.tables import Summary


@dataclass(frozen=True, eq=False, repr=False)
class ValidationResults:
    """The held-out predictions of `validate`, and their measures.

    The intervals aim at what the fit to all the rows achieves on new rows like them.
    """

    #: The model, its response and its rows, for the summary.
    _facts: dict[str, Any]
    _labels: Labels
    _index: pd.Index
    _truth: Truth
    _tests: Scored
    #: Each split's repeat, fold and number of training rows.
    _splits: Ints
    #: The measures of the splits' fits on their own training rows.
    _apparent: Floats
    #: Equal for validations with the same splits of the same labels, weights and groups.
    _pairing: bytes

    @classmethod
    def _collect(
        cls,
        model: str,
        design: Design,
        splits: Sequence[TrainTest],
        tests: Scored,
        apparent: Floats,
    ) -> Self:
        truth, n = Truth.of(design), len(design.codes)
        if not truth.counts(tests).any():
            raise ValueError(
                "No test row could be scored: each has a level that its training rows lack. "
                "Leave that term out, or pass missing='impute'."
            )
        pairing, numbers = hashlib.sha256(), []
        for values in (pd.factorize(truth.codes)[0], truth.weight, truth.units):
            pairing.update(values.astype(float).tobytes())
        for split in splits:
            train = np.sort(split.train(n))
            pairing.update(np.concatenate([train, [-1], split.test, [-1]]).tobytes())
            numbers.append((split.repeat, split.fold, np.count_nonzero(truth.weight[train])))
        facts = {"Model": model, "Response": design.response_name, "Rows": n}
        if design.groups is not None:
            facts["Groups"] = int(design.groups.max()) + 1
        if design.n_dropped:
            facts["Rows dropped"] = design.n_dropped
        rest = truth, tests, np.array(numbers), apparent, pairing.digest()
        return cls(facts, design.labels, design.index, *rest)

    def __repr__(self) -> str:
        return (
            f"<ValidationResults for {self._facts['Response']!r}: {len(self._splits)} splits, "
            f"error {self._measures['error'].value:.3f}; see summary()>"
        )

    @cached_property
    def _counted(self) -> Scored:
        return self._tests.take(self._truth.counts(self._tests))

    @cached_property
    def _measures(self) -> dict[str, HeldOutMeasure]:
        return measure(self._counted, self._truth)

    def _sizes(self, tests: Scored) -> Sizes:
        rows = int(np.count_nonzero(self._truth.weight))
        return Sizes(rows, float(self._splits[:, 2].mean()), len(np.unique(tests.row)))

    @property
    def table(self) -> pd.DataFrame:
        """The ``estimate``, and the 95% ``lower`` and ``upper`` limits, of each measure.

        The rows are ``error``, ``auc``, ``brier`` and ``log_loss``, with sample weights. The AUC is
        the mean of the splits' own, as scores of different fits do not compare.
        """
        table = self.conf_int()
        table.insert(0, "estimate", [found.value for found in self._measures.values()])
        return table

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return each measure's ``lower`` and ``upper`` limits, at the level 1 - `alpha`."""
        alpha, sizes = between(alpha, "alpha", 0, 1), self._sizes(self._counted)
        pairs = zip(self._measures.values(), self._apparent, strict=True)
        ends = [limits(found, found.value - own, sizes, alpha) for found, own in pairs]
        return pd.DataFrame(ends, list(self._measures), ["lower", "upper"])

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each held-out row's ``score``, ``prob`` and ``class``, with the data's index.

        ``observed`` is its label, and ``fold`` and ``repeat`` count from 0. Each repeat lists its
        rows in the data's order, once for each time that they were tested. With three or more
        classes there is no score; ``prob`` is that of the predicted class, and ``prob[a]`` that
        of class a.
        """
        repeat, fold, _ = self._splits[self._tests.split].T
        order = np.lexsort([fold, self._tests.row, repeat])
        tests, labels = self._tests.take(order), self._labels
        if len(labels.classes) == 2:
            columns = {"score": tests.scores[:, 1], "prob": tests.probs[:, 1]}
        else:
            names = [f"prob[{label}]" for label in labels.classes]
            columns = dict(zip(names, tests.probs.T, strict=True), prob=tests.probs.max(axis=1))
        columns["class"] = labels.from_codes(tests.predicted, tests.predicted < 0)
        columns["observed"] = labels.from_codes(self._truth.codes[tests.row])
        columns["fold"], columns["repeat"] = fold[order], repeat[order]
        return pd.DataFrame(columns, self._index[tests.row])

    def compare(self, other: "ValidationResults", alpha: float = 0.05) -> pd.DataFrame:
        """Return this validation's measures less those of `other`, paired row by row.

        Parameters
        ----------
        other : ValidationResults
            Of the same rows, labels, weights and groups, on the same splits: the same `cv`,
            `repeats` and `random_state` give those. Rows that either left unscored are left out.
        alpha : float
            The intervals have the level 1 - `alpha`.

        Returns
        -------
        DataFrame
            Laid out as `table`. This model is the better where a loss's difference is negative,
            or the AUC's is positive.
        """
        if not isinstance(other, ValidationResults):
            raise TypeError(f"other must be a result of validate(), not {type(other).__name__}.")
        alpha = between(alpha, "alpha", 0, 1)
        if self._pairing != other._pairing:
            raise ValueError(
                "The validations are not paired. They need the same rows, labels, weights and "
                "groups, and the same splits: pass both the same cv, repeats and random_state, "
                "and let both drop the same rows for missing cells."
            )
        both = self._truth.counts(self._tests) & other._truth.counts(other._tests)
        if not both.any():
            raise ValueError("The validations are not paired: no test row was scored by both.")
        tests = self._tests.take(both)
        ours, theirs = measure(tests, self._truth), measure(other._tests.take(both), other._truth)
        rows, sizes = {}, self._sizes(tests)
        same = np.array_equal(tests.scores, other._tests.scores[both])
        for name, own in zip(ours, self._apparent - other._apparent, strict=True):
            gap = ours[name].value - theirs[name].value
            ends = difference_limits(ours[name], theirs[name], gap - own, sizes, alpha)
            rows[name] = (gap, gap, gap) if same else (gap, *ends)
        return pd.DataFrame.from_dict(rows, "index", columns=["estimate", "lower", "upper"])

    def summary(self) -> "Summary":
        """Tabulate the measures with their 95% intervals."""
        from masvm._report.tables import Summary, Table

        sizes, table = self._sizes(self._counted), self.table
        facts = self._facts | {"Splits": len(self._splits)}
        if repeats := self._splits[:, 0].max():
            facts["Repeats"] = repeats + 1
        facts |= {"Training rows": round(sizes.trained), "Rows tested": sizes.tested}
        notes = [
            "Each split repeats the whole fit. The intervals are for the fit to all the rows, on "
            "new rows like them."
        ]
        if unscored := np.count_nonzero(self._tests.predicted < 0):
            notes.append(
                f"Left out: {unscored} of {len(self._tests.row)} predictions are missing, as the "
                "training rows had no such level or the row no known covariate."
            )
        if np.isnan(table.loc["auc", "estimate"]):
            notes.append("There is no AUC, as the tested rows are of one class.")
        table.columns = ["estimate", "[0.025", "0.975]"]
        tables = [Table.from_frame("On held-out rows", table)]
        return Summary("Validation Results", [*facts.items()], tables, notes)

    def plot_roc(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the held-out ROC curve, or each class's against the rest, and return the axes.

        It pools the splits' standardised scores, so its area differs a little from the table's.
        The point marks the predicted classes. Each split has its own threshold, so it may lie off
        the curve.
        """
        return accuracy_plots.roc(ax, self._against_rest())

    def plot_precision_recall(self, ax: "Axes | None" = None) -> "Axes":
        """Plot precision against recall, on the scores of `plot_roc`, and return the axes."""
        return accuracy_plots.precision_recall(ax, self._against_rest())

    def plot_calibration(self, ax: "Axes | None" = None, *, bins: int = 10) -> "Axes":
        """Plot observed shares against held-out probabilities, in `bins`, and return the axes.

        A row that was tested more than once is drawn once, by its first test.
        """
        first = np.unique(self._counted.row, return_index=True)[1]
        return accuracy_plots.calibration(ax, self._against_rest(first), bins)

    def _against_rest(self, which: Any = slice(None)) -> list[Predictions]:
        tests, classes = self._counted.take(which), self._labels.classes
        codes, weight = self._truth.codes[tests.row], self._truth.weight[tests.row]
        names = {1: "Validation"} if len(classes) == 2 else dict(enumerate(map(str, classes)))
        return [
            Predictions(
                name,
                tests.standardised[:, k],
                tests.probs[:, k],
                tests.predicted == k,
                np.where(codes == k, 1.0, -1.0),
                weight,
            )
            for k, name in names.items()
        ]
