"""Theorems 3.1 and 3.3 by simulation: what the theory bounds, beside its rates, as n grows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from masvm._averaging.model import MASVM
from masvm._report.tables import Summary, Table
from masvm._util.arrays import Floats
from masvm._util.checks import whole_number
from masvm.simulate import _plots as plots
from masvm.simulate._designs import probit
from masvm.simulate._population import GaussianDesign
from masvm.simulate._runner import replicate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Optimality:
    """The outcome of `optimality`.

    Attributes
    ----------
    table : DataFrame
        A row per sample, with these columns:

        - ``n``, ``rep``, ``p``, ``K``, ``k_bar``: its size and number, and those of its fit.
        - ``risk``, ``xi``, ``ratio``: EHR of the fitted weights, the least EHR of any weights,
          and the first over the second. EHR is the expected hinge loss on a new row.
        - ``coef_error``: the largest distance of a candidate from its population coefficients.
        - ``cv_gap``: the largest ``|CV(w) - EHR(w)|`` among the fitted weights, the best weights
          and the single candidates.
        - ``optimality_rate``, ``coef_rate``, ``cv_rate``: the orders that the theory gives
          ``ratio - 1``, ``coef_error`` and ``cv_gap``.
        - ``cv_loss``, ``error``: the CV loss and the exact error rate of the fit.
    design : str
        What the samples came from.
    """

    table: pd.DataFrame
    design: str

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def summary(self) -> Summary:
        """Return each quantity beside its rate, for every n."""
        by_n = self.table.groupby("n")
        mean, se, median = by_n.mean(), by_n.sem(), by_n.median()
        sizes = by_n[["p", "K", "k_bar"]].max()
        ratios = {
            "EHR": mean["risk"],
            "xi": mean["xi"],
            "ratio": mean["ratio"],
            "se": se["ratio"].map("{:.4f}".format),
            "median": median["ratio"],
            "rate": mean["optimality_rate"],
        }
        errors = {
            "coef error": median["coef_error"],
            "coef rate": mean["coef_rate"],
            "CV gap": median["cv_gap"],
            "CV rate": mean["cv_rate"],
        }
        return Summary(
            "Asymptotic optimality of MA-SVM",
            [("Design", self.design), ("Samples at each n", self.table["rep"].nunique())],
            [
                Table.from_frame(
                    "Theorem 3.3: the risk over the least risk of any weights (means)",
                    sizes[["p", "K"]].assign(**ratios),
                ),
                Table.from_frame(
                    "Theorem 3.1 and Lemma 3.2: the largest errors (medians)",
                    sizes[["k_bar"]].assign(**errors),
                ),
            ],
            [
                "EHR is the exact expected hinge loss of the fit, and xi the least EHR of any "
                "weights on the same candidates. The theory takes their ratio to 1.",
                "Rates are orders without constants: compare how the columns fall, not their size.",
            ],
        )

    def plot(self) -> "Figure":
        """Draw `plot_ratio`, `plot_coef_error` and `plot_cv_gap` side by side."""
        figure, axes = plots.panels(3)
        for draw, ax in zip(
            [self.plot_ratio, self.plot_coef_error, self.plot_cv_gap], axes, strict=True
        ):
            draw(ax)
        return figure

    def plot_ratio(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the risk over the least risk of any weights against n, and return the axes."""
        ax = plots.convergence(self.table, "ratio", "optimality_rate", ax, limit=1)
        ax.set(title="The weights become optimal", ylabel=r"EHR$(\hat w)\ /\ \inf_w$ EHR$(w)$")
        return ax

    def plot_coef_error(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the largest coefficient error against n, and return the axes."""
        ax = plots.convergence(self.table, "coef_error", "coef_rate", ax)
        ax.set(title="Every candidate converges", ylabel=r"$\max_k \|\hat\beta_k - \beta_k^*\|$")
        return ax

    def plot_cv_gap(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the gap between the CV loss and the risk against n, and return the axes."""
        ax = plots.convergence(self.table, "cv_gap", "cv_rate", ax)
        ax.set(title="CV estimates the risk", ylabel=r"largest $|$CV$(w)\ -$ EHR$(w)|$")
        return ax


def optimality(
    design: GaussianDesign | Callable[[int], GaussianDesign] | None = None,
    n: int | Iterable[int] = (100, 200, 400, 800, 1600),
    reps: int = 50,
    seed: int = 0,
    *,
    n_models: int | Callable[[int], int] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **fit_options: Any,
) -> Optimality:
    """Fit MA-SVM to samples of growing size, and compare it with the best weights in hindsight.

    As in the theory, the candidates are fixed before the data are drawn: x1, then x1 and x2, and
    so on. There are no class weights.

    Parameters
    ----------
    design : GaussianDesign or callable, optional
        By default ``probit(p=10)``. A function of n lets p grow: ``lambda n: probit(p=2 * n)``.
    n : int or list of int
        The sample sizes.
    reps : int
        Samples at each size. Sample `rep` is ``design.sample(n, [seed, n, rep])``.
    seed : int
    n_models : int or callable, optional
        K, or a function that gives it for each n. By default, as in `MASVM.fit`.
    n_jobs : int, optional
        Workers. By default an enclosing `joblib.parallel_config` decides, and without one a long
        job uses every core. The results do not depend on it.
    progress : bool, optional
        Whether to show a bar. By default it appears after two seconds.
    **fit_options
        Other arguments of `MASVM.fit`, such as ``order="l1"`` or ``weighting="equal"``.

    Returns
    -------
    Optimality
    """
    sizes = sorted({whole_number(size, "n", 4) for size in (n if isinstance(n, Iterable) else [n])})
    if not sizes:
        raise ValueError("n must hold at least one sample size")
    reps, seed = whole_number(reps, "reps", 1), whole_number(seed, "seed", 0)
    if fit_options.get("weighting") == "select":
        raise ValueError("the theory is of linear scores, but weighting='select' clips them")
    if fit_options.get("library", "nested") != "nested":
        raise ValueError("the theory is of unpenalised candidates, so library must be 'nested'")
    design = probit(p=10) if design is None else design
    designs = {size: design(size) if callable(design) else design for size in sizes}
    if not all(isinstance(each, GaussianDesign) for each in designs.values()):
        raise TypeError("design must come from probit() or lda(), or be a function of n that does")
    counts = {size: n_models(size) if callable(n_models) else n_models for size in sizes}
    # Sizes take turns, so that the bar moves evenly and an error at any size comes early.
    tasks = [(designs[size], size, rep, counts[size]) for rep in range(reps) for size in sizes]
    rows = replicate(partial(_measure, seed, fit_options), tasks, n_jobs, progress)
    table = pd.DataFrame(rows).sort_values(["n", "rep"], ignore_index=True)
    return Optimality(table, "changes with n" if callable(design) else repr(design))


def _measure(
    seed: int, fit_options: dict[str, Any], task: tuple[GaussianDesign, int, int, int | None]
) -> dict[str, float]:
    design, n, rep, n_models = task
    if fit_options.get("candidates") is None:
        fit_options = {"order": design.names[1:].tolist()} | fit_options
    model = MASVM(*design.sample(n, [seed, n, rep]), class_weight=None)
    fit_options = {"library": "nested"} | fit_options
    fit = model.fit(n_models=n_models, n_jobs=1, progress=False, **fit_options)

    rules = fit.model_params.reindex(columns=design.names, fill_value=0.0).to_numpy()
    limits = np.array([_population_rule(design, tuple(terms)) for terms in fit.candidates])
    margins = design.margins(rules)
    weights = np.vstack([fit.weights, margins.best_weights(), np.eye(len(rules))])
    risks = margins.hinge_risk(weights)
    cv = np.maximum(1 - fit.cv_margins.to_numpy() @ weights.T, 0).mean(axis=0)
    xi, diagnostics = risks.min(), fit.diagnostics
    return {
        "n": n,
        "rep": rep,
        "p": diagnostics.p,
        "K": diagnostics.K,
        "k_bar": diagnostics.k_bar,
        "risk": risks[0],
        "xi": xi,
        "ratio": risks[0] / xi,
        "optimality_rate": diagnostics.cv_rate / xi,
        "coef_error": np.linalg.norm(rules - limits, axis=1).max(),
        "coef_rate": diagnostics.coef_rate,
        "cv_gap": np.abs(cv - risks).max(),
        "cv_rate": diagnostics.cv_rate,
        "cv_loss": cv[0],
        "error": float(margins.error_rate(weights[0])),
    }


@lru_cache(maxsize=256)
def _population_rule(design: GaussianDesign, terms: tuple[str, ...]) -> Floats:
    return design.population_params(terms).reindex(design.names, fill_value=0.0).to_numpy()
