"""Group SCAD paths beside R's grpreg, and the times of the ROC bootstrap and of many AUCs.

    python benchmarks/roc.py [path/to/Rscript]

Both solve the same 100 lambdas, down to 0.05 lambda_max, with the same stopping rule. The error of
each is its largest departure from the stationarity conditions, over all groups and lambdas.
grpreg is also timed at its default tolerance, 1e-4 against 1e-9.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import duration, header, race, row

import masvm

TOLERANCE = 1e-9
GRPREG = """
suppressMessages(library(grpreg))
given <- as.numeric(commandArgs(TRUE)); n <- given[1]; p <- given[2]
Z <- matrix(readBin("Z", "double", n * p), n, p, byrow = TRUE)
y <- readBin("y", "double", n); lambda <- readBin("lambdas", "double", 100)
for (eps in c(1e-4, given[3])) {
  seconds <- c()
  while (sum(seconds) < 1.5) seconds <- c(seconds, system.time(gcFirst = FALSE,
    fit <- grpreg(Z, y, rep(1:(p / 2), each = 2), penalty = "grSCAD", gamma = 3.7,
                  lambda = lambda, eps = eps, max.iter = 1e7))[["elapsed"]])
  cat(median(seconds), "")
}
writeBin(as.vector(fit$beta[-1, ]), "coefs")
"""


def sample(n, p, rho, signals):
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((p, n))
    for j in range(1, p):
        Z[j] = rho * Z[j - 1] + np.sqrt(1 - rho**2) * Z[j]
    Z = np.ascontiguousarray(Z.T)
    slopes = np.zeros((p // 2, 2))
    slopes[rng.choice(p // 2, signals, replace=False)] = rng.normal(0, 0.5, (signals, 2))
    return Z @ slopes.ravel() + rng.standard_normal(n), Z


def grpreg(rscript, y, Z, lambdas):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "run.R").write_text(GRPREG)
        for file, values in {"y": y, "Z": Z, "lambdas": lambdas}.items():
            values.tofile(folder / file)
        command = [rscript, "run.R", *map(str, (*Z.shape, TOLERANCE))]
        loose, tight = map(float, subprocess.check_output(command, cwd=folder).split())
        return loose, tight, np.fromfile(folder / "coefs").reshape(len(lambdas), -1)


def stationarity_error(y, Z, lambdas, coefs, a=3.7):
    Z, y, n = Z - Z.mean(axis=0), y - y.mean(), len(y)
    pairs = Z.T.reshape(-1, 2, n)
    root = np.linalg.cholesky(pairs @ pairs.swapaxes(1, 2) / n)
    eta = root.swapaxes(1, 2) @ coefs.T.reshape(len(pairs), 2, -1)
    gradient = np.linalg.solve(root, (Z.T @ (y[:, None] - Z @ coefs.T) / n).reshape(eta.shape))
    size, level = np.linalg.norm(eta, axis=1), lambdas * np.sqrt(2)
    slope = np.clip((a * level - size) / (a - 1), 0, level)
    pull = eta * (slope / np.where(size > 0, size, 1))[:, None]
    return (np.linalg.norm(gradient - pull, axis=1) - level * (size == 0)).max()


def compare(rscript, n, p, rho, signals):
    y, Z = sample(n, p, rho, signals)
    groups = np.arange(p) // 2
    lambdas = masvm.roc.group_path(y, Z, groups, lambdas=1e9).lambda_max * np.geomspace(
        1, 0.05, 100
    )

    def solve():
        return masvm.roc.group_path(y, Z, groups, "scad", lambdas)

    path, (ours,) = solve(), race(solve, seconds=1)
    loose, tight, theirs = grpreg(rscript, y, Z, lambdas)
    errors = [f"{stationarity_error(y, Z, lambdas, c):.0e}" for c in (path.coefs, theirs)]
    times = [duration(ours), *(f"{duration(t)} ({t / ours:.1f}x)" for t in (tight, loose))]
    gap = f"{np.abs(path.coefs - theirs).max():.0e}"
    row(f"({n}, {p})", rho, path.df[-1], *times, " / ".join(errors), gap)


def bootstrap():
    data = pd.read_csv(Path(__file__).parents[1] / "tests/data/roc/data.csv")
    model = masvm.roc.ROCRegression.from_formula("y ~ .", data, status="status")
    header("1000 resamples of 200 rows, and AUC intervals at 3 points", "Time")
    for label, penalty, errors in [
        ("No selection, normal errors", None, "normal"),
        ("No selection, empirical errors", None, "empirical"),
        ("Group SCAD and BIC in each resample", "scad", "normal"),
    ]:
        fit = model.fit(penalty=penalty)
        (seconds,) = race(
            lambda fit=fit, errors=errors: fit.bootstrap(1000, n_jobs=1, progress=False).auc(
                data[:3], errors=errors
            ),
            seconds=1,
        )
        row(label, duration(seconds))


def every_row():
    """The error is against an exact count at 200 of the rows."""
    header("Rows", "Marker", "`auc()`, with limits", "CPU", "Largest error")
    rng = np.random.default_rng(0)
    for n, kind in [
        (20_000, "normal"),
        *((100_000, k) for k in ("normal", "lognormal", "rounded")),
    ]:
        X, status, noise = rng.normal(size=(n, 5)), np.arange(n) % 2, rng.normal(size=n)
        y = status * (1 + X[:, 0]) + X[:, 1] + (np.exp(2 * noise) if kind == "lognormal" else noise)
        if kind == "rounded":
            y = np.round(status * (1 + 0.05 * X[:, 0]) + noise)
        fit = masvm.roc.ROCRegression(y, X, status).fit(keep="x1")
        (seconds,), start = race(fit.auc, seconds=1), time.process_time()
        areas, cpu = fit.auc()["auc"], time.process_time() - start
        error = np.abs(areas[:200] - fit.auc(X[:200], level=None)["auc"]).max()
        row(f"{n:,}", kind, duration(seconds), duration(cpu), f"{error:.0e}")


def paths(rscript):
    header(
        *("(n, p)", "Neighbours' correlation", "Columns at the end", "masvm", "grpreg"),
        *("grpreg, default tolerance", "Error, masvm / grpreg", "Largest gap in coefficients"),
    )
    for n, p in [(1000, 200), (5000, 2000)]:
        for rho, signals in [(0, 5), (0.8, 5), (0.5, p // 8)]:
            compare(rscript.resolve() if rscript.exists() else rscript, n, p, rho, signals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rscript", type=Path, nargs="?", help="an Rscript that has grpreg")
    if rscript := parser.parse_args().rscript:
        paths(rscript)
    bootstrap()
    every_row()
