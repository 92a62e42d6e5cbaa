"""How often the 95% intervals of `validate` and `compare` hold the full fit's true figures."""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri
from sklearn.model_selection import TimeSeriesSplit
from timing import header, row

import masvm
from masvm._core.metrics import two_class_measures
from masvm.simulate import probit

MEASURES = ["error", "auc", "brier", "log_loss"]
QUIET = {"n_jobs": 1, "progress": False}
MODELS = {
    "default": (masvm.MASVM, {}),
    "nested": (masvm.MASVM, {"library": "nested"}),
    "ridge": (masvm.LinearSVM, {"penalty": "l2", "alpha": 0.3}),
}


@dataclass
class Probit:
    """The paper's Model 2."""

    p: int

    def sample(self, n, rng):
        return *probit(self.p).sample(n, rng), None

    def scores(self, params):
        """The scores of a rule as a mixture of normals: each one's label, mass, mean and SD."""
        law = probit(self.p).margins(params)
        mean, sd = law.offset + law.gain * law.t, np.sqrt(max(law.covariance.item(), 0))
        return np.sign(law.t), law.mass, mean, sd


@dataclass
class Normal:
    """Two normal classes, `distance` apart along the first `q` of `p` independent columns.

    The rows of a group share half their variance and, unless `mixed`, their class.
    """

    p: int
    q: int
    distance: float
    prevalence: float = 0.5
    group: int = 1
    mixed: bool = False

    @property
    def shift(self):
        return (np.arange(self.p) < self.q) * self.distance / np.sqrt(self.q) / 2

    def sample(self, n, rng):
        groups, y = np.arange(n) // self.group, np.zeros(1)
        share_label = np.arange(n) if self.mixed else groups
        while min(np.sum(y > 0), np.sum(y < 0)) < 4:
            y = np.where(rng.random(share_label[-1] + 1) < self.prevalence, 1, -1)
        noise = rng.normal(size=(groups[-1] + 1, self.p))[groups] + rng.normal(size=(n, self.p))
        X = np.outer(y[share_label], self.shift) + noise / np.sqrt(2)
        return y[share_label], X, groups if self.group > 1 else None

    def scores(self, params):
        y, intercept, slopes = np.array([-1, 1]), params[0], params[1:]
        mass = np.array([1 - self.prevalence, self.prevalence])
        return y, mass, intercept + y * (slopes @ self.shift), np.linalg.norm(slopes)


CASES = [
    ("Model 2, p = 5", Probit(5), 40),
    ("Model 2, p = 10", Probit(10), 200),
    ("Model 2, p = 5", Probit(5), 1000),
    ("Model 2, p = 200", Probit(200), 80),
    ("Dense signal, p = 100", Normal(100, 100, 3), 60),
    ("Noise, p = 50", Normal(50, 1, 0), 100),
    ("Almost separable, p = 5", Normal(5, 2, 4.5), 100),
    ("5% positive, p = 10", Normal(10, 3, 2, prevalence=0.05), 200),
    ("Groups of 8, p = 10", Normal(10, 3, 2, group=8), 160),
    ("Groups of 30, p = 5", Normal(5, 3, 2, group=30, mixed=True), 180),
]
# A quarter of these rows is enough to fit.
IN_TIME_ORDER = ["Model 2, p = 10", "Model 2, p = 200", "Noise, p = 50"]


def truth(design, res):
    """A fit's measures in the population, by quadrature."""
    y, mass, mean, sd = design.scores(res.params.to_numpy())
    points = min(30_000 // len(y), 2000)
    scores = np.add.outer(mean, sd * ndtri((np.arange(points) + 0.5) / points)).ravel()
    seen, probs = (res.predict(which=which).to_numpy() for which in ("score", "prob"))
    sure = np.abs(logit(probs)) > 25
    line = np.linalg.lstsq(np.c_[seen, np.ones(len(seen))][~sure], logit(probs[~sure]))[0]
    probs, weight = expit(line[0] * scores + line[1]), mass.repeat(points)
    found = two_class_measures(scores, probs, scores > res.threshold, y.repeat(points), weight)
    return np.array([found[name] for name in MEASURES])


def study(design, n, seed, models, cv):
    """The two models' tables and that of their difference, with the truth as a last column."""
    y, X, groups = design.sample(n, np.random.default_rng(seed))
    checks, truths = [], []
    for name in models:
        model, options = MODELS[name]
        model, options = model(y, X), {"groups": groups, **options, **QUIET}
        checks.append(model.validate(cv, **options))
        truths.append(truth(design, model.fit(**options)))
    tables = [check.table for check in checks] + [checks[0].compare(checks[1])]
    return [
        np.c_[t, true] for t, true in zip(tables, [*truths, truths[0] - truths[1]], strict=True)
    ]


def cells(tables):
    """Each measure's coverage, and the error's median width over the ideal fixed width."""
    estimate, lower, upper, true = tables.T
    covered = np.mean((lower - 1e-9 <= true) & (true <= upper + 1e-9), axis=1)
    ideal = 2 * np.quantile(np.abs(estimate - true)[0], 0.95)
    return *(f"{100 * c:.0f}" for c in covered), f"{np.median((upper - lower)[0]) / ideal:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100, help="for each design")
    parser.add_argument("--models", nargs=2, choices=MODELS, default=["default", "nested"])
    parser.add_argument("--cv", default="5", help="a number of folds, or 'time'")
    args = parser.parse_args()
    cv = TimeSeriesSplit(3) if args.cv == "time" else int(args.cv)
    cases = [case for case in CASES if args.cv != "time" or case[0] in IN_TIME_ORDER]
    found = [
        np.array([study(design, n, seed, args.models, cv) for seed in range(args.samples)])
        for _, design, n in cases
    ]
    for k, name in enumerate([*args.models, "difference"]):
        header(f"Design ({name})", "n", "Error", "AUC", "Brier", "Log loss", "Width / ideal")
        for (case, _, n), tables in zip(cases, found, strict=True):
            row(case, n, *cells(tables[:, k]))
