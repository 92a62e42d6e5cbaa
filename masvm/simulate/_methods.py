"""The methods that `compare` knows by name, fitted to one training sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from masvm._averaging.model import MASVM
from masvm._linear.model import LinearSVM
from masvm._util.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class CodedRows:
    """Labelled rows of design columns, of which term ``t`` owns ``starts[t]:starts[t + 1]``."""

    y: Floats
    X: Floats
    starts: Ints
    groups: Ints | None


def _average(rows: CodedRows, class_weight: str | None = "auto", **options: Any) -> Any:
    if len(rows.starts) > rows.X.shape[1]:
        model = MASVM(rows.y, rows.X, class_weight=class_weight)
    else:
        model = _with_whole_terms(rows.y, rows.X, rows.starts, class_weight)
    return model.fit(groups=rows.groups, n_jobs=1, progress=False, **options)


def _with_whole_terms(y: Floats, X: Floats, starts: Ints, class_weight: str | None) -> MASVM:
    """Name each block of columns in a formula, so that a factor enters a candidate whole."""
    names = [f"x{j}" for j in range(X.shape[1])]
    blocks = [names[start:stop] for start, stop in pairwise(starts)]
    terms = [b[0] if len(b) == 1 else f"np.column_stack([{', '.join(b)}])" for b in blocks]
    data = {"y": y} | dict(zip(names, X.T, strict=True))
    return MASVM.from_formula(f"y ~ {' + '.join(terms)}", data, class_weight=class_weight)


def _penalised(rows: CodedRows, penalty: str) -> Any:
    model = LinearSVM(rows.y, rows.X, class_weight=None)
    return model.fit(penalty, groups=rows.groups, n_jobs=1, progress=False)


_as_in_paper = partial(_average, class_weight=None, library="nested", order_folds=None)

METHODS: dict[str, Callable[[CodedRows], Any]] = {
    "MA-SVM": partial(_average, library="nested"),
    "MA-SVM (paper)": _as_in_paper,
    "MS-SVM": partial(_as_in_paper, weighting="select"),
    "AEW": partial(_as_in_paper, weighting="aew"),
    "SCAD-SVM": partial(_penalised, penalty="scad"),
    "L1-SVM": partial(_penalised, penalty="l1"),
    "SVM": partial(_penalised, penalty="l2"),
    "MA-SVM (extended)": partial(_average, library="extended"),
}
DEFAULT_METHODS = tuple(name for name in METHODS if name != "MA-SVM (extended)")
