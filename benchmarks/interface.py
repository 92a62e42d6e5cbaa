"""What the interface costs: importing, formulas, input checks and predicting one row."""

import io
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import scipy.sparse
from timing import duration, header, race, row

import masvm
from masvm._design import Inputs

rng = np.random.default_rng(0)


def frame(n, p):
    """A sample as read_csv gives it, which is the slowest layout of a frame to read."""
    data = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("v")
    y = pd.Series(data.v0 + data.v1 + rng.normal(size=n) > 0, name="y")
    return pd.read_csv(io.StringIO(pd.concat([data, y], axis=1).to_csv(index=False)))


def importing():
    def python(code):
        return lambda: subprocess.run([sys.executable, "-c", code], check=True)

    ours, theirs = race(python("import masvm; masvm.MASVM"), python("import pandas"), seconds=4)
    header("Import", "Time", "import pandas", "Ratio", "Target")
    row("masvm.MASVM", duration(ours), duration(theirs), f"{ours / theirs:.2f}", "1.5")


def formulas():
    narrow, wide = frame(200, 20), frame(100, 5000)
    words = pd.concat(
        [(narrow.iloc[:, :-1] > 0).replace({True: "a", False: "b"}), narrow.y], axis=1
    )
    mixed = pd.concat([narrow.iloc[:, :10].mask(narrow.v19 > 1), words.iloc[:, 10:]], axis=1)
    header("Formula", "Columns", "Building the model", "Target")
    for name, formula, data, target in [
        ("y ~ .", "y ~ .", narrow, "20 ms"),
        ("y ~ ., all text", "y ~ .", words, "20 ms"),
        ("y ~ ., half text, missing cells", "y ~ .", mixed, "20 ms"),
        ("y ~ scale(v0) + ...", spelt_out("scale({})", narrow), narrow, "20 ms"),
        ("y ~ .", "y ~ .", wide, "300 ms"),
        ("y ~ v0 + v1 + ...", spelt_out("{}", wide), wide, "300 ms"),
    ]:
        (taken,) = race(lambda f=formula, d=data: masvm.MASVM.from_formula(f, d), seconds=1)
        row(f"`{name}`", data.shape[1] - 1, duration(taken), target)


def spelt_out(term, data):
    return "y ~ " + " + ".join(term.format(name) for name in data.columns[:-1])


def arrays():
    header("Array", "Building the model", "Extra memory / data")
    for n, p in [(200, 5), (1000, 20), (100, 10_000), (100_000, 20), (10**6, 20), (200, 200_000)]:
        y, X = rng.integers(2, size=n), rng.random((n, p))
        tracemalloc.start()
        Inputs.from_arrays(y, X, missing="impute")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        (taken,) = race(lambda y=y, X=X: masvm.MASVM(y, X), seconds=1)
        row(f"({n:,}, {p:,})", duration(taken), f"{peak / X.nbytes:.2f}")


def sparse():
    cells = rng.integers(20_000, size=10**6), rng.integers(2**20, size=10**6)
    X = scipy.sparse.csr_array((np.ones(10**6), cells), shape=(20_000, 2**20))
    y = rng.integers(2, size=20_000)

    def read():
        return Inputs.from_arrays(y, X, missing="impute", sparse=True).design().encoder

    tracemalloc.start()
    encoder = read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = race(read, lambda: encoder.encode(X, np.arange(0, 2**20, 2), sparse=True), seconds=1)
    header("Sparse matrix", "Reading", "Encoding half its columns", "Peak memory")
    row("(20,000, 2^20), a million nonzeros", *map(duration, times), f"{peak / 1e6:.0f} MB")


def predicting():
    data = frame(100, 5000)
    fits = [
        masvm.MASVM.from_formula("y ~ .", data).fit(library="nested"),
        masvm.LinearSVM.from_formula("y ~ .", data).fit(penalty="l2", alpha=1.0),
    ]
    used = [f"{np.count_nonzero(fit.params.iloc[1:])} columns in use" for fit in fits]
    header("One row of 5000 columns, as", *used, "Target")
    for name, new in [
        ("a frame", data[:1]),
        ("a Series", data.iloc[0]),
        ("a dict", data.iloc[0].to_dict()),
        ("an array", data.iloc[:1, :-1].to_numpy()),
    ]:
        times = race(*(lambda fit=fit, new=new: fit.predict(new) for fit in fits), seconds=0.5)
        row(name, *map(duration, times), "5 ms")


if __name__ == "__main__":
    importing()
    formulas()
    arrays()
    sparse()
    predicting()
