"""The extended library against one grid search of scikit-learn's L1 LinearSVC, on one thread."""

from functools import partial

from timing import duration, grid_search, header, race, row

import masvm


def extended(y, X):
    masvm.MASVM(y, X).fit(library="extended", n_jobs=1, progress=False)


if __name__ == "__main__":
    header("(n, p)", "Extended library", "L1 LinearSVC grid search", "Times faster")
    for n, p in [(200, 1600), (1000, 5000)]:
        y, X = masvm.simulate.probit(p).sample(n, 0)
        ours, peer = race(partial(extended, y, X), partial(grid_search, y, X))
        row(f"({n}, {p})", duration(ours), duration(peer), f"{peer / ours:.1f}")

    header("(n, p)", "Extended library")
    for n, p in [(100, 10), (100_000, 20), (200, 200_000)]:
        (ours,) = race(partial(extended, *masvm.simulate.probit(p).sample(n, 0)))
        row(f"({n:,}, {p:,})", duration(ours))
