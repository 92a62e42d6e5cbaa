"""The CV loss and the exact risk of every average of three candidates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from masvm._averaging.model import MASVM
from masvm._core.metrics import mean_hinge
from masvm._report.tables import Summary, Table
from masvm._util.checks import is_list, whole_number
from masvm._util.text import listing
from masvm.simulate import _plots as plots
from masvm.simulate._arguments import sample_sizes
from masvm.simulate._designs import probit
from masvm.simulate._population import GaussianDesign

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEPS = 40
_WEIGHTS = ["w1", "w2", "w3"]


@dataclass(frozen=True, eq=False)
class RiskSurface:
    """The outcome of `risk_surface`.

    Attributes
    ----------
    grid : DataFrame
        A row for each ``n`` and each of a grid of weights ``w1``, ``w2``, ``w3``, with the
        ``cv_loss`` and the exact hinge ``risk`` of that average.
    table : DataFrame
        The same figures at three points for each n. ``choice`` names them: "least CV loss" is
        MA-SVM, "least risk" is the best in hindsight, and "selected" is the one candidate with
        the least CV loss. The two minimisers are exact, and need not lie on the grid.
    candidates : list of lists of str
        The terms of each candidate.
    design : str
        What the samples came from.
    """

    grid: pd.DataFrame
    table: pd.DataFrame
    candidates: list[list[str]]
    design: str

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def summary(self) -> Summary:
        """Return the weights, the CV loss and the risk of each choice, for every n."""
        facts = [(f"Candidate {k}", listing(terms)) for k, terms in enumerate(self.candidates, 1)]
        headers = ["n", "choice", *_WEIGHTS, "CV loss", "risk"]
        return Summary(
            "Averages of three candidates",
            [("Design", self.design), *facts],
            [Table("One sample at each n", headers, self.table.to_numpy(), "llrrrrr")],
            ["Risk is the exact expected hinge loss on a new row."],
        )

    def plot(self) -> "Figure":
        """Draw the CV loss above the risk, with a triangle of weights for each n.

        Each corner is one candidate. Every triangle marks both minimisers.
        """
        corners = [listing(terms, 3) or "intercept" for terms in self.candidates]
        return plots.triangles(self.grid, self.table, corners)


def risk_surface(
    design: GaussianDesign | None = None,
    n: int | Iterable[int] = (50, 200, 3200),
    candidates: Sequence[Sequence[str]] = (("x1",), ("x2", "x3"), ("x4",)),
    seed: int = 0,
) -> RiskSurface:
    """Compute the CV loss and the exact risk over all weights on three candidates, as n grows.

    MA-SVM minimises the first surface, and would like to minimise the second. Selection may
    choose only among the corners.

    Parameters
    ----------
    design : GaussianDesign, optional
        By default ``probit(p=10)``.
    n : int or list of int
        The sample sizes. Each has one sample, ``design.sample(n, [seed, n, 0])``.
    candidates : three lists of terms
        Nested or not.
    seed : int
        Another gives other samples.

    Returns
    -------
    RiskSurface

    Examples
    --------
    >>> from masvm.simulate import risk_surface
    >>> risks = risk_surface(n=400).table.set_index("choice")["risk"]
    >>> bool(risks["least risk"] <= risks["least CV loss"] < risks["selected"])
    True
    """
    sizes, seed = sample_sizes(n), whole_number(seed, "seed", 0)
    design = probit(p=10) if design is None else design
    if not isinstance(design, GaussianDesign):
        raise TypeError("design must come from probit() or lda()")
    if not is_list(candidates) or len(candidates := list(candidates)) != 3:
        raise ValueError("candidates must be three lists of terms, one for each corner")
    i, j = np.triu_indices(_STEPS + 1)
    lattice = np.column_stack([i, j - i, _STEPS - j]) / _STEPS
    grids, tables = [], []
    for size in sizes:
        model = MASVM(*design.sample(size, [seed, size, 0]), class_weight=None)
        fit = model.fit(candidates=candidates, n_jobs=1, progress=False)
        margins = design.margins(fit.model_params)
        selected = np.eye(3)[np.argmin(fit.model_cv_loss)]
        weights = np.vstack([fit.weights, margins.best_weights(), selected, lattice])
        held_out, rows = fit.cv_margins.to_numpy(), np.ones(size)
        points = pd.DataFrame(weights, columns=_WEIGHTS).assign(
            cv_loss=[float(mean_hinge(held_out @ w, rows)) for w in weights],
            risk=margins.hinge_risk(weights),
        )
        points.insert(0, "n", size)
        grids.append(points[3:])
        tables.append(points[:3])
    grid, table = (pd.concat(parts, ignore_index=True) for parts in (grids, tables))
    table.insert(1, "choice", ["least CV loss", "least risk", "selected"] * len(sizes))
    return RiskSurface(grid, table, [list(terms) for terms in fit.candidates], repr(design))
