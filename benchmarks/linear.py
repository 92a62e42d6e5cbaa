"""LinearSVM against a LinearSVC grid search and HiGHS, on sparse data, and the marginal filters.

python benchmarks/linear.py [DATA_FOLDER]

The folder holds basehock.csv.gz, word counts from 20 Newsgroups with the label last.
"""

import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog
from timing import duration, grid_search, header, race, row

import masvm
from masvm._families.nested.screening import FILTERS


def fit(y, X, *args, **options):
    return lambda: masvm.LinearSVM(y, X).fit(*args, n_jobs=1, progress=False, **options)


def bounded_dual(y, X):
    rows = (y[:, None] * np.column_stack([np.ones(len(y)), X])).T
    cost, zero = -np.ones(len(y)), np.zeros(len(rows))
    return -linprog(cost, A_eq=rows, b_eq=zero, bounds=(0, 1), method="highs-ds").fun / len(y)


def tuned():
    header("Tuned fit", "(n, p)", "LinearSVM", "LinearSVC grid search", "Ratio")
    samples = [masvm.simulate.probit(1600).sample(200, seed) for seed in range(3)]
    for peer_penalty, penalties in ("l1", ["l1", "scad", "mcp"]), ("l2", ["l2"]):
        races = [
            race(
                partial(grid_search, y, X, peer_penalty),
                *(fit(y, X, p) for p in penalties),
                seconds=0.5,
            )
            for y, X in samples
        ]
        peer, *times = np.mean(races, axis=0)
        for penalty, ours in zip(penalties, times, strict=True):
            row(penalty.upper(), (200, 1600), duration(ours), duration(peer), f"{peer / ours:.1f}")


def unpenalised():
    header("One unpenalised fit", "LinearSVM", "HiGHS dual simplex", "Ratio")
    for n, p in (5000, 30), (100_000, 20):
        y, X = masvm.simulate.probit(p).sample(n, 0)
        optima = []
        ours, peer = race(fit(y, X), lambda y=y, X=X, to=optima: to.append(bounded_dual(y, X)))
        assert abs(fit(y, X)().loss - optima[0]) < 1e-8
        row((n, p), duration(ours), duration(peer), f"{peer / ours:.0f}")


def hashed(n=20_000, p=2**20):
    """Fifty hashed words to a row, of which five lean to its class."""
    rng = np.random.default_rng(0)
    y, words = rng.random(n) < 0.5, rng.integers(p, size=(n, 50))
    words[:, :5] = 2 * rng.integers(100, size=(n, 5)) + (y[:, None] ^ (rng.random((n, 5)) < 0.25))
    cells = np.arange(n).repeat(50), words.ravel()
    return y, sparse.csr_array((np.ones(words.size), cells), (n, p))


def sparse_designs(folder):
    designs = [("Hashed", hashed(), [None, "l1", "l2"])]
    if folder:
        X = pd.read_csv(Path(folder) / "basehock.csv.gz")
        designs.append(("Basehock", (X.pop(X.columns[-1]), X), ["l1"]))
    header("Design", "(n, p)", "Penalty, tuned", "Time", "Peak of the arrays")
    for name, (y, X), penalties in designs:
        for penalty in penalties:
            tracemalloc.start()
            (seconds,) = race(fit(y, X, penalty), seconds=0.1)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            row(name, X.shape, penalty, duration(seconds), f"{peak / 1e6:.0f} MB")


def filters():
    header("Nested library at (1000, 5000), by ordering", "Time")
    y, X = masvm.simulate.probit(5000).sample(1000, 0)
    for order in "l1", *FILTERS:
        (seconds,) = race(
            lambda order=order: masvm.MASVM(y, X).fit(order=order, n_jobs=1, progress=False),
            seconds=1,
        )
        row(order, duration(seconds))


if __name__ == "__main__":
    tuned()
    unpenalised()
    sparse_designs(sys.argv[1] if len(sys.argv) > 1 else None)
    filters()
