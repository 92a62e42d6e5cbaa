"""Every public call, on a small, a tall and a wide sample with a factor. One thread.

python benchmarks/calls.py
"""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse
from timing import duration, header, race, row

import masvm
from masvm.roc import ROCRegression
from masvm.sklearn import MASVMClassifier

SHAPES = [(150, 8), (40_000, 12), (300, 4000)]
QUIET = {"n_jobs": 1, "progress": False}


def calls(n, p, path):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.standard_t(6, (n, p - 3))).add_prefix("v")
    frame["site"] = rng.choice(list("abcd"), n)
    y = frame.v0 - 0.7 * frame.v1 + 0.3 * frame.v2 + (frame.site == "b") > rng.logistic(size=n)
    X, data = pd.get_dummies(frame, drop_first=True).to_numpy(float), frame.assign(y=y)
    model, linear = masvm.MASVM(y, X), masvm.LinearSVM(y, X)
    markers = data.assign(m=y * (1 + frame.v3) + rng.normal(size=n))
    regression = ROCRegression.from_formula("m ~ .", markers, status="y")
    res, roc = masvm.MASVM.from_formula("y ~ .", data).fit(**QUIET), regression.fit(**QUIET)
    res.summary()  # The first one imports statsmodels.
    gappy, stored = np.where(rng.random(X.shape) < 0.05, np.nan, X), sparse.csr_array(X)
    four = data.assign(y=2 * y + (frame.v3 > rng.logistic(size=n)))
    several = masvm.MASVM.from_formula("y ~ .", four).fit(**QUIET)
    return {
        "`MASVM`, arrays": lambda: masvm.MASVM(y, X).fit(**QUIET),
        "`MASVM`, formula": lambda: masvm.MASVM.from_formula("y ~ .", data).fit(**QUIET),
        "`MASVMClassifier`": lambda: MASVMClassifier(progress=False).fit(X, y),
        '`order="kolmogorov"`': lambda: model.fit(order="kolmogorov", **QUIET),
        "`cv=5`": lambda: model.fit(cv=5, **QUIET),
        "`groups=`, 5 rows each": lambda: model.fit(groups=np.arange(n) // 5, **QUIET),
        "5% of cells missing": lambda: masvm.MASVM(y, gappy).fit(**QUIET),
        "A sparse matrix of the same cells": lambda: masvm.MASVM(y, stored).fit(**QUIET),
        "Four classes, formula": lambda: masvm.MASVM.from_formula("y ~ .", four).fit(**QUIET),
        "Four classes, `MASVMClassifier`": lambda: MASVMClassifier(progress=False).fit(X, four.y),
        '`library="nested"`': lambda: model.fit(library="nested", **QUIET),
        '`library="additive"`': lambda: model.fit(library="additive", **QUIET),
        '`library="kernel"`': lambda: model.fit(library="kernel", **QUIET),
        "`validate()`": lambda: model.validate(**QUIET).table,
        "`LinearSVM`, unpenalised": lambda: linear.fit(**QUIET),
        "`LinearSVM`, tuned L1": lambda: linear.fit("l1", **QUIET),
        "`LinearSVM`, tuned L2": lambda: linear.fit("l2", **QUIET),
        "`LinearSVM`, tuned SCAD": lambda: linear.fit("scad", **QUIET),
        "`predict`, every row": lambda: res.predict(data, which="prob"),
        "`predict`, four classes": lambda: several.predict(four, which="prob"),
        '`predict(which="terms")`': lambda: res.predict(data, which="terms"),
        "`with_threshold`": lambda: res.with_threshold(sensitivity=0.9),
        "`evaluate`": lambda: res.evaluate(data),
        "`summary`": lambda: str(res.summary()),
        "`plot_roc`": lambda: plt.close(res.plot_roc().figure),
        "`plot_calibration`": lambda: plt.close(res.plot_calibration().figure),
        "`plot_terms`": lambda: plt.close(res.plot_terms()[0].figure),
        "`plot_boundary`": lambda: plt.close(res.plot_boundary("v0", "v1").figure),
        "`save`": lambda: res.save(path),
        "`load`": lambda: masvm.load(path),
        "`bootstrap(5)`": lambda: res.bootstrap(5, **QUIET),
        "`ROCRegression.fit`": lambda: regression.fit(**QUIET),
        "`auc`, every row": lambda: roc.auc(markers),
        "`cutoff`, three rows": lambda: roc.cutoff(markers[:3]),
        "`adjusted_curve`": roc.adjusted_curve,
    }


with tempfile.TemporaryDirectory() as folder:
    tables = [calls(n, p, Path(folder) / f"{n}.masvm") for n, p in SHAPES]
    header("Call", *SHAPES)
    for name in tables[0]:
        row(name, *map(duration, race(*(table[name] for table in tables), seconds=0.3)))
