"""What the user gave a model, checked at once and kept until `fit` says how rows are grouped."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd

from masvm._design.build import Design, build_design
from masvm._design.columns import as_vector, is_real, missing_cells
from masvm._design.containers import as_table
from masvm._design.factors import RepeatedIdentifierError
from masvm._design.formula.parser import Formula, ParsedFormula
from masvm._design.formula.scope import caller_variables
from masvm._design.names import INTERCEPT, quoted
from masvm._design.source import Table, column_name


class Inputs:
    """A model's data. Make one with `from_arrays` or `from_formula`, and ask it for a `design`.

    Each per-row argument (y, `sample_weight`, `status`, `groups`) is an array, a Series or the
    name of a column. A column so named is no covariate, unless a formula spells it out.
    With `status`, the response is a numeric marker and the status has the two classes.
    """

    def __init__(
        self,
        table: Table,
        formula: ParsedFormula | None,
        given: Mapping[str, Any],
        positive: Any,
        missing: str,
    ):
        if not isinstance(missing, str) or missing not in ("drop", "raise"):
            raise ValueError(f"missing must be 'drop' or 'raise', not {missing!r}.")
        if table.rows == 0:
            raise ValueError(f"{'The data' if formula else 'X'} has no rows.")
        self._table, self._formula = table, formula
        self._given = {argument: value for argument, value in given.items() if value is not None}
        self._positive, self._missing = positive, missing
        self._ungrouped: Design | None = None
        # If `groups` does not go on to name that column, `design` raises the error again.
        with suppress(RepeatedIdentifierError):
            self._ungrouped = self.design()

    @classmethod
    def from_arrays(
        cls,
        y: Any,
        X: Any,
        *,
        positive: Any = None,
        missing: str = "drop",
        sample_weight: Any = None,
        status: Any = None,
    ) -> Self:
        """Take a response and a frame, dict, array or sparse matrix of covariates."""
        if isinstance(y, str) and "~" in y:
            raise TypeError(f"To use the formula {y!r}, call from_formula(formula, data).")
        if y is None:
            raise TypeError("y must hold the response, but is None.")
        if getattr(y, "ndim", 1) == 2 and y.shape[1] > 1:
            raise ValueError(
                f"y must hold one value for each row, but has shape {y.shape}. "
                "The response comes first: (y, X)."
            )
        if isinstance(y, pd.DataFrame):
            y = y.squeeze(axis=1)
        given = {"y": y, "status": status, "sample_weight": sample_weight}
        return cls(as_table(X, "X", training=True), None, given, positive, missing)

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        *,
        positive: Any = None,
        missing: str = "drop",
        sample_weight: Any = None,
        status: Any = None,
        variables: Mapping[str, Any] | None = None,
    ) -> Self:
        """Take a formula and its data.

        Names that are not columns are looked up in `variables`: by default, those of the
        nearest caller outside this package.
        """
        table = as_table(data, "data", training=True)
        parsed = ParsedFormula(
            formula, table, caller_variables() if variables is None else variables
        )
        given = {"status": status, "sample_weight": sample_weight}
        return cls(table, parsed, given, positive, missing)

    def design(self, groups: Any = None) -> Design:
        """Return the design, with each row's group if `groups` is given."""
        if groups is None and self._ungrouped is not None:
            return self._ungrouped
        given = self._given if groups is None else {**self._given, "groups": groups}
        formula = self._expand({name for v in given.values() if (name := column_name(v))})
        if not formula.terms and "status" not in given:
            raise ValueError(
                f"The formula {self._formula.text!r} has no covariates."
                if self._formula
                else "X has no columns to use as covariates."
            )
        text = self._formula.text if self._formula else None
        return build_design(self._table, formula, text, given, self._positive, self._missing)

    def _expand(self, reserved: set[str]) -> Formula:
        table = self._table
        if table.named:
            reserved |= self._fillers()
        if self._formula is not None:
            formula = self._formula.expand(reserved)
        elif reserved:
            formula = Formula(None, [name for name in table.names if name not in reserved])
        else:
            formula = Formula(None, table.names)
        if table.named:
            self._refuse_leaks(formula)
        return formula

    def _fillers(self) -> set[str]:
        """Find columns that are no data: a ready-made intercept, or a file's trailing commas."""
        table = self._table
        unnamed = (name for name in table.names if name.startswith("Unnamed: "))
        fillers = {name for name in unnamed if missing_cells(table.column(name)).all()}
        if INTERCEPT in table.position:
            column = table.column(INTERCEPT)
            if is_real(column.dtype) and len(pd.unique(column)) == 1:
                fillers.add(INTERCEPT)
        return fillers

    def _refuse_leaks(self, formula: Formula) -> None:
        """Refuse covariates that would give the labels away unnoticed."""
        table = self._table
        for argument in ("y", "status"):
            values = self._given.get(argument)
            name = column_name(getattr(values, "name", None))
            if name in table.position and name in formula.terms:
                own, other = table.column(name), as_vector(values, argument)
                if pd.Series(own, dtype=object).equals(pd.Series(other, dtype=object)):
                    raise ValueError(
                        f"Column {name!r} is both {argument} and a covariate. Leave it out of "
                        "the covariates."
                    )
        for name in ("Unnamed: 0", ""):
            if name in table.position and name in formula.terms:
                column = table.column(name)
                if is_real(column.dtype) and len(np.unique(column)) == table.rows:
                    raise ValueError(
                        f"Column {name!r} looks like the row numbers that were saved with the "
                        "file. Read it with index_col=0, or leave the column out (in a formula, "
                        f"with '- {quoted(name)}'). To use it as a covariate, give it a name."
                    )
