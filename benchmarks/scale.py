"""How the default fit's time and memory grow with rows, columns, discreteness and threads.

python benchmarks/scale.py [--huge] [--nested]

--nested times the nested library instead.
--huge adds the memory table, which takes a few minutes and needs Unix.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from timing import duration, header, race, row

from masvm import MASVM

KINDS = ["continuous", "binary", "five-valued", "10% positive", "3% positive"]


def sample(n, p, kind="continuous"):
    rng = np.random.default_rng(5)
    X = rng.standard_normal((n, p))
    if kind == "binary":
        X = np.sign(X)
    elif kind == "five-valued":
        X = X.round().clip(-2, 2)
    score = X[:, :5] @ [1, -0.8, 0.6, 0.4, -0.2] + rng.standard_normal(n)
    negative = {"10% positive": 0.9, "3% positive": 0.97}.get(kind, 0.5)
    return score > np.quantile(score, negative), X


def predictable(n):
    """The 48 dummies of twelve factors, of which three determine the class."""
    levels = [6, 4, 8, 2, 7, 2, 2, 9, 2, 5, 4, 9]
    codes = np.random.default_rng(0).integers(levels, size=(n, 12)).T
    y = np.isin(codes[4], [0, 2, 3]) | (codes[7] == 4) | (codes[7] == 1) & (codes[3] == 1)
    return y, np.hstack([np.eye(k)[code, 1:] for code, k in zip(codes, levels, strict=True)])


def fit(data, n_jobs=1):
    library = "nested" if "--nested" in sys.argv else "extended"
    return MASVM(*data).fit(library=library, n_jobs=n_jobs, progress=False)


def peak_memory(n, p):
    """CPU seconds, K, and the process's peak bytes: the interpreter and the data included."""
    import resource

    data, start = sample(n, p), time.process_time()
    K = len(fit(data, n_jobs=2).weights)
    unit = 1 if sys.platform == "darwin" else 1024
    return time.process_time() - start, K, unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main():
    header("(n, p)", "Time", "Ten times the rows", "Ratio")
    for n, p in (10_000, 20), (800, 200):
        small, large = race(*(partial(fit, sample(rows, p)) for rows in (n, 10 * n)), seconds=6)
        row((n, p), duration(small), duration(large), f"{large / small:.1f}")

    header("Dummies that determine the class", "Time")
    row((2849, 48), duration(*race(partial(fit, predictable(2849)))))

    header("(n, p)", "Continuous", *(f"{kind.capitalize()}, relative" for kind in KINDS[1:]))
    for shape in [(200, 1600), (1000, 5000), (2000, 40), (30_000, 12)]:
        first, *others = race(*(partial(fit, sample(*shape, kind)) for kind in KINDS), seconds=1)
        row(shape, duration(first), *(f"{other / first:.1f}" for other in others))

    header("(n, p)", "One thread", "Two threads", "Times faster")
    for shape in [(50, 5), (100, 400), (200, 1600), (2000, 40), (1500, 5000), (30_000, 20)]:
        one, two = race(*(partial(fit, sample(*shape), n_jobs) for n_jobs in (1, 2)), seconds=3)
        row(shape, duration(one), duration(two), f"{one / two:.2f}")

    if "--huge" in sys.argv:
        header("(n, p)", "CPU time", "Data", "Margins", "Peak", "4 x data + margins")
        for n, p in [(1_000_000, 20), (200, 200_000)]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, K, peak = pool.submit(peak_memory, n, p).result()
            sizes = [8 * n * p, 8 * n * K, peak, 8 * n * (4 * p + K)]
            row((n, p), duration(seconds), *(f"{size / 1e6:.0f} MB" for size in sizes))


if __name__ == "__main__":
    main()
