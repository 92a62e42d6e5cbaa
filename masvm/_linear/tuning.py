"""One linear SVM on arrays, with its penalty chosen by cross-validation or by SVMIC."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from masvm._core.folds import assign_folds
from masvm._core.metrics import mean_hinge
from masvm._core.problem import Problem
from masvm._families.nested.crossval import cross_validate
from masvm._linear.penalised import MANY_COLUMNS, SlopePenalty, Tracer
from masvm._storage.codec import record
from masvm._util.arrays import Floats, Ints
from masvm._util.workers import Workers

CRITERIA = ("cv", "svmic")

# A sparse path over many columns costs most at its end, where it only overfits. It stops once it
# is past `_EARLIEST` times its first alpha, and `_PATIENCE` alphas in a row have brought no gain.
_EARLIEST, _PATIENCE = 0.25, 4
# To stop early, the folds must advance together, and so hold their solvers at once.
_MOST_FOLDS_AT_ONCE = 20
_TIE = 1e-9


@record("linear_settings")
@dataclass(frozen=True, eq=False)
class LinearSettings:
    """The checked arguments of `LinearSVM.fit`.

    Attributes
    ----------
    alphas : ndarray or None
        Falling; a single 0 for the unpenalised fit. None asks for the default grid.
    criterion : {"cv", "svmic"} or None
        None if there is one alpha, and so nothing to tune.
    cv : "loo", int or ndarray
        An array gives each row's fold, numbered from 0.
    """

    penalty: SlopePenalty
    alphas: Floats | None = None
    criterion: str | None = "cv"
    cv: str | int | Ints = 5
    groups: Ints | None = None
    random_state: int = 0

    def folds(self, problem: Problem) -> Ints:
        """Return each row's fold."""
        if isinstance(self.cv, np.ndarray):
            return self.cv
        count = len(problem.y) if isinstance(self.cv, str) else self.cv
        return assign_folds(problem.y, problem.sample_weight, count, self.groups, self.random_state)


@record("penalty_path")
@dataclass(frozen=True, eq=False)
class PenaltyPath:
    """Fits on all rows, and the one chosen.

    Attributes
    ----------
    alphas, loss, criterion : ndarray
        Each fit's penalty, training loss and criterion. The last is NaN if nothing was tuned.
    columns : ndarray
        The design columns that any fit uses.
    coefs : ndarray, shape (len(alphas), 1 + len(columns))
        Standardised intercepts and slopes.
    best : int
    held_out : ndarray or None
        Each row's held-out score at the chosen alpha, if tuning gave them.
    """

    alphas: Floats
    loss: Floats
    criterion: Floats
    columns: Ints
    coefs: Floats
    best: int
    held_out: Floats | None = None


def fit_linear(problem: Problem, settings: LinearSettings, workers: Workers) -> PenaltyPath:
    """Fit at the one alpha given, or along a path on which the criterion chooses."""
    tracer = Tracer(problem, settings.penalty, workers)
    alphas = tracer.grid() if settings.alphas is None else settings.alphas
    if settings.criterion is None:
        return _path(alphas, np.array([np.nan]), _full_fits(tracer, alphas), 0)
    may_stop = settings.alphas is None
    if settings.criterion == "svmic":
        return _tune_by_svmic(tracer, alphas, may_stop)
    return _tune_by_cv(tracer, alphas, settings.folds(problem), may_stop)


def held_out_at(problem: Problem, settings: LinearSettings, alpha: float) -> Floats:
    """Return every row's score by the fit at `alpha` without its fold."""
    folds, workers = settings.folds(problem), Workers()
    if alpha == 0 and folds.max() >= _MOST_FOLDS_AT_ONCE:
        # Small folds are a few pivots away from the full fit.
        every_term = tuple(range(len(problem.starts) - 1))
        return problem.y * cross_validate(problem, [[every_term]], None, folds, workers)[2][:, 0]
    tracer = Tracer(problem, settings.penalty, workers)
    return next(_held_out_scores(tracer, np.array([alpha]), folds))


def _tune_by_cv(tracer: Tracer, alphas: Floats, folds: Ints, may_stop: bool) -> PenaltyPath:
    """Choose the alpha with the least held-out hinge loss. Ties go to the larger."""
    problem = tracer.problem
    may_stop &= tracer.penalty.name != "l2" and problem.Z.shape[1] > MANY_COLUMNS
    losses: list[float] = []
    best, held_out = 0, None
    for k, scores in enumerate(_held_out_scores(tracer, alphas, folds)):
        losses.append(float(mean_hinge(problem.y * scores, problem.weight)))
        if k == 0 or losses[k] < losses[best] - _TIE:
            best, held_out = k, scores
        if may_stop and k - best >= _PATIENCE and alphas[k] < _EARLIEST * alphas[0]:
            break
    alphas = alphas[: len(losses)]
    return _path(alphas, np.array(losses), _full_fits(tracer, alphas), best, held_out)


def _tune_by_svmic(tracer: Tracer, alphas: Floats, may_stop: bool) -> PenaltyPath:
    """Choose the alpha with the least SVMIC_H of Zhang, Wu, Wang and Li (2016).

    That is the summed hinge loss, plus log(log n) log(n) for each nonzero slope.
    """
    n = np.count_nonzero(tracer.problem.weight)
    price = np.log(np.log(n)) * np.log(n)
    fits, values, best = [], [], 0
    for k, (columns, coefs, loss) in enumerate(_full_fits(tracer, alphas)):
        fits.append((columns, coefs, loss))
        values.append(n * loss + price * len(columns))
        if values[k] < values[best] - n * _TIE:
            best = k
        if may_stop and (price * len(columns) > 2 * values[best] or loss < _TIE):
            break
    return _path(alphas[: len(fits)], np.array(values), iter(fits), best)


def _held_out_scores(tracer: Tracer, alphas: Floats, folds: Ints) -> Iterator[Floats]:
    """Yield, for each alpha, every row's score by the fit without its fold."""
    problem = tracer.problem
    n, p = problem.Z.shape
    order = np.argsort(folds, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(folds[order])) + 1)

    def scores_of(rows: Ints) -> Iterator[Floats]:
        weight = problem.weight.copy()
        weight[rows] = 0
        for step in tracer.trace(weight, alphas):
            yield step.scores[rows]

    together = len(members) <= _MOST_FOLDS_AT_ONCE and tracer.penalty.name != "l2"
    # One more than there are ends each fold's generator, which frees its solver.
    batch = 1 if together else len(alphas) + 1
    paths = [scores_of(rows) for rows in members]
    work = 10.0 * len(members) * min(batch, len(alphas)) * n * p
    for _ in range(0, len(alphas), batch):
        parts = tracer.workers.map(lambda path: [*islice(path, batch)], paths, "Tuning", work)
        for by_fold in zip(*parts, strict=True):
            scores = np.empty(n)
            scores[order] = np.concatenate(by_fold)
            yield scores


def _full_fits(tracer: Tracer, alphas: Floats) -> Iterator[tuple[Ints, Floats, float]]:
    y, weight = tracer.problem.y, tracer.problem.weight
    for step in tracer.trace(weight, alphas):
        yield step.columns, step.coefs, float(mean_hinge(y * step.scores, weight))


def _path(
    alphas: Floats,
    criterion: Floats,
    fits: Iterator[tuple[Ints, Floats, float]],
    best: int,
    held_out: Floats | None = None,
) -> PenaltyPath:
    used, values, loss = zip(*fits, strict=True)
    columns = np.unique(np.concatenate(used))
    coefs = np.zeros((len(alphas), 1 + len(columns)))
    for row, own, value in zip(coefs, used, values, strict=True):
        row[0], row[1 + np.searchsorted(columns, own)] = value[0], value[1:]
    return PenaltyPath(alphas, np.array(loss), criterion, columns, coefs, best, held_out)
