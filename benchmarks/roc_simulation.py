"""Selection, risk and coverage of ROC regression, by simulation.

    python benchmarks/roc_simulation.py [selection] [risk] [coverage] [hard] [--share 0.1]

With no table named it prints all four. `--share` scales the number of samples.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy import stats
from timing import header, row

from masvm.roc import ROCRegression

SIGMA = np.array([1, 1.5])
FPR = 0.1


@dataclass
class Study:
    """Correlated normal covariates: three strong, three weak and the rest useless.

    With `visits`, a subject has from 1 to that many rows. They share 70% of the error's variance,
    and the odd-numbered covariates.
    """

    subjects: int
    delta: float = 1.5
    p: int = 10
    skewed: bool = False
    visits: int = 1

    def __post_init__(self):
        weak = self.delta / np.sqrt(self.subjects)
        self.slopes = np.zeros((2, max(self.p, 6)))
        self.slopes[:, :6] = [[0.5, 0.5, 0.5, *[-weak] * 3], [1, 0.5, 0.75, *[weak] * 3]]
        self.slopes = self.slopes[:, : self.p]
        self.focus = np.isin(np.arange(self.p), [3, 4, 5])[None] * 1.0

    def covariates(self, rng, n):
        X = rng.standard_normal((self.p, n))
        for j in range(1, self.p):
            X[j] = X[j - 1] / 2 + np.sqrt(0.75) * X[j]
        return X.T

    def errors(self, rng, ids):
        def draw(n):
            return (rng.gamma(2, size=n) - 2) / np.sqrt(2) if self.skewed else rng.normal(size=n)

        shared = 0.7 * (self.visits > 1)
        return np.sqrt(shared) * draw(ids[-1] + 1)[ids] + np.sqrt(1 - shared) * draw(len(ids))

    def rows(self, rng, subjects):
        ids = np.repeat(np.arange(subjects), rng.integers(1, self.visits + 1, subjects))
        X = self.covariates(rng, len(ids))
        if self.visits > 1:
            X[:, ::2] = self.covariates(rng, subjects)[ids, ::2]
        status = ids % 2
        y = status + (X * self.slopes[status]).sum(axis=1) + SIGMA[status] * self.errors(rng, ids)
        return y, X, status, ids

    def samples(self, reps):
        for seed in range(reps):
            y, X, status, ids = self.rows(np.random.default_rng(seed), self.subjects)
            yield ROCRegression(y, X, status), ids

    def truth(self):
        """The AUC and a point of the curve at the focus, then the covariate-adjusted pair."""
        rng = np.random.default_rng(0)
        y, X, status, _ = self.rows(rng, 2_000_000 // self.visits)
        errors = y - status - (X * self.slopes[status]).sum(axis=1)
        controls, gap = np.sort(errors[status == 0]), self.slopes[1] - self.slopes[0]
        values = []
        for shift in (self.focus @ gap, X[status == 1] @ gap):
            below = controls.searchsorted(np.sort(errors[status == 1] + 1 + shift)) / len(controls)
            values += [below.mean(), np.mean(below > 1 - FPR)]
        return np.array(values)


def mean(values, digits=3):
    return f"{np.mean(values):.{digits}f} ({stats.sem(values):.{digits}f})"


def selection(share):
    header("n", "BIC selects the three strong terms")
    for n in (100, 400, 1600, 6400):
        samples = Study(n, delta=1).samples(int(1000 * share))
        row(n, mean([model.fit().selected == ["x1", "x2", "x3"] for model, _ in samples]))


def risk(share):
    header("delta", "BIC", "FIC", "Full", "Covers: refit after BIC", "after FIC", "default")
    for delta in (0, 1.5, 3):
        study, errors, covered = Study(400, delta), [], []
        truth = stats.norm.cdf((1 + 6 * delta / 20) / np.hypot(*SIGMA))
        for seed in range(int(2000 * share)):
            y, X, status, _ = study.rows(np.random.default_rng(seed), 400)
            model, results = ROCRegression(y, X, status), []
            for fit in (model.fit(), model.fit(criterion="fic", focus=study.focus)):
                # Refitting the selected terms as if they had been given makes the usual interval.
                used = [int(term[1:]) - 1 for term in fit.selected]
                usual = ROCRegression(y, X[:, used], status).fit(penalty=None)
                results.append(usual.auc(study.focus[:, used], "normal").to_numpy()[0])
            results.append(model.fit(penalty=None).auc(study.focus, "normal").to_numpy()[0])
            auc, lower, upper = np.transpose(results)
            errors.append(1000 * (auc - truth) ** 2)
            covered.append((lower <= truth) & (truth <= upper))
        cells = [mean(column, 2) for column in np.transpose(errors)]
        row(delta, *cells, *(f"{rate:.3f}" for rate in np.mean(covered, axis=0)))


def coverage(share):
    header("Study", "`errors`", "AUC", f"Curve at {FPR}", "Adjusted AUC", f"Adjusted at {FPR}")
    for label, study, errors, grouped in [
        ("n = 400", Study(400), "normal", False),
        ("n = 40", Study(40), "normal", False),
        ("n = 400, skewed", Study(400, skewed=True), "empirical", False),
        ("n = 60, skewed", Study(60, skewed=True), "empirical", False),
        ("n = 60, skewed, p = 1", Study(60, p=1, skewed=True), "empirical", False),
        ("140 subjects", Study(140, visits=9), "normal", True),
        ("40 subjects", Study(40, visits=9), "normal", True),
        ("140 subjects, skewed", Study(140, visits=9, skewed=True), "empirical", True),
        ("40 subjects, skewed", Study(40, visits=9, skewed=True), "empirical", True),
        ("140 subjects, without `groups=`", Study(140, visits=9), "normal", False),
    ]:
        truth, limits = study.truth(), []
        for seed, (model, ids) in enumerate(study.samples(int(500 * share))):
            fit = model.fit(groups=ids if grouped else None, random_state=seed)
            tables = [
                fit.auc(study.focus, errors),
                fit.curve(study.focus, errors, fpr=FPR),
                fit.adjusted_auc(errors),
                fit.adjusted_curve(errors, fpr=FPR),
            ]
            limits.append([np.ravel(table[["lower", "upper"]]) for table in tables])
        lower, upper = np.moveaxis(limits, 2, 0)
        rates, widths = ((lower <= truth) & (truth <= upper)).mean(0), (upper - lower).mean(0)
        row(label, errors, *(f"{r:.3f} [{w:.2f}]" for r, w in zip(rates, widths, strict=True)))


def hard(share):
    header("Study", "Criterion", "Strong terms found, of 3", "Useless terms selected")
    for label, study, criteria in [
        ("n = 100, p = 45", Study(100, 0, 45), ["bic", "cv"]),
        ("n = 100, p = 500", Study(100, 0, 500), ["bic", "cv"]),
        ("n = 200, p = 2000", Study(200, 0, 2000), ["bic"]),
        ("140 subjects", Study(140, 0, visits=9), ["bic", "cv"]),
        ("140 subjects, without `groups=`", Study(140, 0, visits=9), ["bic"]),
    ]:
        for criterion in criteria:
            counts = []
            for model, ids in study.samples(int(100 * share)):
                fit = model.fit("scad", criterion, groups=None if "without" in label else ids)
                strong = len({"x1", "x2", "x3"} & set(fit.selected))
                counts.append((strong, len(fit.selected) - strong))
            row(label, criterion.upper(), *(mean(column, 2) for column in np.transpose(counts)))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (selection, risk, coverage, hard)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--share", type=float, default=1.0)
    arguments = parser.parse_args()
    for name in arguments.tables:
        tables[name](arguments.share)
