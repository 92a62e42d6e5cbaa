"""Saved fits of every format version still load, and give what they gave when they were written.

Beside each file in tests/data/version*/ is a JSON file of the figures that it gave then.
``python tests/test_saved_files.py FOLDER`` writes the files that FOLDER lacks, in today's format.
Never rewrite a released one.
"""

import datetime
import decimal
import json
import sys
import uuid
from collections import Counter
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import masvm
from masvm.roc import ROCRegression

pytestmark = pytest.mark.filterwarnings("ignore::masvm.ImputationWarning")

FILES = sorted((Path(__file__).parent / "data").glob("version*/*.masvm"))
FORMULA = "y ~ np.log(x) + center(z) + C(g)"
N = 60
PLOTTED = ("nested", "extended", "scad", "roc_scad")

# Some rows lie outside the training range, and the last lacks a cell.
NEW = {
    "x": [0.3, 1.0, 4.0, 30.0, 0.02, 1.5],
    "z": [9.0, 10.5, 12.0, 6.0, 14.0, 10.0],
    "g": ["a", "b", "c", "a", "b", "c"],
    "h": ["p", "q", "q", "q", "p", "p"],
    "a": [-1.0, 0.5, 1.2, -0.3, 0.8, None],
    "b": [-0.4, 0.9, -0.7, 0.6, 1.1, 0.2],
    "v": [2.0, 3.0, 2.5, 4.0, 5.0, 3.5],
    "gaps": [0.1, None, 1.0, None, -1.0, 0.4],
    "s1": [False, True, True, False, True, False],
    "s2": [False, True, False, True, True, False],
    "body mass": [60.0, 70.0, 80.0, 65.0, 75.0, 90.0],
    "grade": [1, 2, 3, 3, 2, 1],
    "y": ["no", "yes", "yes", "no", "no", "yes"],
    "signal": [-1.0, 1.0, 2.0, -0.5, 0.0, 0.9],
}
FPR = [0.0, 0.05, 0.25, 0.5, 0.9, 1.0]

ATTRIBUTES = """
    params standardized_params threshold classes class_weights nobs n_dropped order candidates
    weights model_cv_loss model_params model_table term_weights fold_agreement cv_margins cv_scores
    cv_loss null_loss cv_error penalty alpha loss objective selected path path_params bse tvalues
    pvalues sigma fic family_weights cv_probs cv_confusion
"""
DIAGNOSTICS = """
    n p K k_bar coef_rate cv_rate xi optimality_rate kappa kappa_limit gamma gamma_limit separable
    max_abs_x min_hessian_eigenvalue max_moment_eigenvalue
"""


def new_rows(kind):
    frame = pd.DataFrame(NEW, index=list("uvwxyz"))
    return frame[["x", "z", "a"]].to_numpy() if kind == "array" else frame


def readers(kind):
    """Return, by name, a function of the results for each figure that a file may store."""

    def on_new(method, **options):
        return lambda res: getattr(res, method)(new_rows(kind), **options)

    def plainly(method, **options):
        return lambda res: getattr(res, method)(**options)

    names = [*ATTRIBUTES.split(), *(f"diagnostics.{name}" for name in DIAGNOSTICS.split())]
    found = {name: attrgetter(name) for name in names}
    for which in ("score", "prob", "class"):
        found[f"new {which}"] = on_new("predict", which=which)
        found[f"training {which}"] = plainly("predict", which=which)
    for errors in ("normal", "empirical"):
        found[f"auc {errors}"] = on_new("auc", errors=errors)
        found[f"curve {errors}"] = on_new("curve", errors=errors, fpr=FPR)
        found[f"adjusted_auc {errors}"] = plainly("adjusted_auc", errors=errors)
        found[f"adjusted_curve {errors}"] = plainly("adjusted_curve", errors=errors, fpr=FPR)
    return found | {
        "new terms": on_new("predict", which="terms"),
        "new evaluate": lambda res: res.evaluate(new_rows(kind)).to_dict(),
        "training evaluate": lambda res: res.evaluate().to_dict(),
        "index": lambda res: describe_index(res.cv_scores.index),
        "cov_params": plainly("cov_params"),
        "conf_int": plainly("conf_int"),
    }


def describe_index(index):
    zone = str(getattr(index, "tz", None))
    return {"kind": type(index).__name__, "names": list(index.names), "zone": zone}


def plain(value):
    """Return a figure as JSON values. A label that JSON lacks becomes its type and text."""
    match value:
        case pd.DataFrame():
            return {"index": plain(value.index), "columns": plain(value.to_dict("list"))}
        case pd.Series():
            return {"index": plain(value.index), "values": plain(value.tolist())}
        case pd.RangeIndex():
            return f"range({value.start}, {value.stop}, {value.step})"
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case np.ndarray() | np.generic() | pd.Index():
            return plain(value.tolist())
        case list() | tuple():
            return [plain(item) for item in value]
        case float():
            return float(f"{value:.12g}")
        case None | int() | str():
            return value
        case uuid.UUID():  # A file keeps only the text of such a label.
            return str(value)
    return f"{type(value).__name__}: {value}"


def assert_same(actual, stored, where):
    """Compare what is stored. A table may since have gained columns, and a dict entries."""
    if isinstance(stored, dict):
        for key, item in stored.items():
            assert key in actual, f"{where} lacks {key}"
            assert_same(actual[key], item, f"{where}, {key}")
    elif isinstance(stored, list):
        assert len(actual) == len(stored), where
        for ours, theirs in zip(actual, stored, strict=True):
            assert_same(ours, theirs, where)
    elif isinstance(stored, float):
        actual = np.nan if actual is None else actual  # pandas 2 marks missing text so.
        assert actual == pytest.approx(stored, rel=1e-7, abs=1e-10, nan_ok=True), where
    else:
        assert (type(actual), actual) == (type(stored), stored), where


def stored_with(path):
    return json.loads(path.with_suffix(".json").read_text())


def assert_figures(res, stored, prefixes=""):
    read = readers(stored["new"])
    for name, figure in stored["figures"].items():
        if name.startswith(prefixes):
            assert_same(plain(read[name](res)), figure, name)


def test_no_released_file_is_lost():
    assert Counter(path.parent.name for path in FILES) == {"version1": 122, "version2": 136}


@pytest.mark.parametrize("path", FILES, ids=lambda p: f"{p.parent.name}-{p.stem}")
@pytest.mark.filterwarnings("ignore:There are no standard errors")
def test_a_file_gives_its_figures_and_still_does_when_saved_again(path, tmp_path):
    res, stored = masvm.load(path), stored_with(path)
    assert_figures(res, stored)
    assert "".join(stored["named"].split()) in "".join(str(res.summary()).split())
    res.save(tmp_path / "again.masvm", include_rows=True)
    assert_figures(masvm.load(tmp_path / "again.masvm"), stored, ("new", "auc", "index"))


@pytest.mark.parametrize("path", [p for p in FILES if p.stem in PLOTTED], ids=lambda p: p.stem)
def test_a_file_has_its_plots(path):
    res = masvm.load(path)
    for name in stored_with(path)["plots"]:
        assert draw(res, name).has_data(), name


def draw(res, name):
    ax = Figure().subplots()
    if name == "plot_auc":
        return res.plot_auc(new_rows("frame").iloc[:3], "z", ax=ax)
    if name == "plot_roc" and hasattr(res, "adjusted_auc"):
        return res.plot_roc(new_rows("frame").iloc[:3], ax=ax)
    return getattr(res, name)(ax=ax)


def simulated():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.lognormal(size=N), "z": rng.normal(10, 1, N)})
    data["g"] = rng.choice(list("abc"), N)
    signal = np.log(data["x"]) + (data["z"] - 10) + (data["g"] == "b") + rng.standard_normal(N)
    data["y"], data["signal"] = np.where(signal > 0.3, "yes", "no"), signal
    data["a"], data["b"] = (signal / 2 + rng.normal(size=N) for _ in range(2))
    data["h"], data["v"] = rng.choice(list("pq"), N), rng.uniform(2, 5, N)
    data["s1"], data["s2"] = data["a"] > 0, data["b"] > 0
    data["gaps"] = data["a"].mask(rng.random(N) < 0.15)
    data["body mass"] = 70 + 5 * signal + rng.normal(0, 5, N)
    data["grade"] = np.digitize(data["b"], [-0.5, 0.5]) + 1
    data["id"], data["w"] = np.arange(N) // 3, rng.integers(1, 4, N)
    # So weak a signal that each unweighted fit is constant, and "auto" sets a threshold.
    weak = data["b"] + 2 * np.random.default_rng(8).normal(size=N)
    data["rare"] = np.where(weak.rank() > 46, "yes", "no")
    data["noise"] = np.where(np.arange(N) % 6 == 0, "yes", "no")
    data["m"] = data["z"] + (data["y"] == "yes") * (1 + data["a"]) + rng.normal(0, 0.7, N)
    return data


def indexes():
    rows, days = np.arange(N), pd.date_range("2020-03-01", periods=N, name="day")
    texts = [f"r{i}" for i in rows]
    odd = [1, "a", 2.5, None, b"b", (1, "t"), pd.NA, pd.NaT, np.inf, decimal.Decimal("1.5")]
    odd += [days[0], datetime.datetime(2020, 1, 2, 3), pd.Timedelta(days=1), pd.Interval(0, 1)]
    return {
        "range": pd.RangeIndex(200, 80, -2, name="row"),
        "repeated": pd.Index(rows // 2),
        "float": pd.Index(rows / 4),
        "text": pd.Index(texts, name="name"),
        "nullable": pd.Index([None, *rows[1:]], dtype="Int64"),
        "arrow": pd.Index(texts, dtype="large_string[pyarrow]"),
        "levels": pd.MultiIndex.from_arrays([rows // 3, texts, days], names=["id", None, "day"]),
        "categories": pd.CategoricalIndex(list("cab") * 20, list("cbad"), ordered=True, name="c"),
        "periods": pd.period_range("2020-01", periods=N, freq="M"),
        "times": days,
        "zoned": days.tz_localize("Europe/Paris"),
        "offset": days.tz_localize(datetime.timezone(datetime.timedelta(hours=5.5))),
        "durations": pd.to_timedelta(rows, unit="h"),
        "intervals": pd.interval_range(0, N),
        "dates": pd.Index(days.date),
        "uuid": pd.Index([uuid.UUID(int=int(i)) for i in rows]),
        "mixed": pd.Index([*odd, *texts[len(odd) :]], dtype=object),
    }


# Unpenalised fits, so that every term has a slope and is worked out for new rows.
TERMS = {
    "bs": "bs(z, df=4) + bs(x, knots=[1.0], degree=1)",
    "cr": "cr(z, df=3) + a",
    "cr_centred": "cr(z, df=3, constraints='center')",
    "cs": "cs(z, df=3) + a",
    "cc": "cc(z, df=3) + a",
    "poly": "poly(z, 3) + poly(a, 2, raw=True)",
    "scaled": "center(x) + scale(z) + standardize(a)",
    "scaled_options": "scale(z, center=False) + scale(a, ddof=0) + standardize(x, rescale=False)",
    "composed": "scale(np.log(x)) + I(center(z)**2) + poly(center(a), 2)",
    "treatment": "`body mass` + C(g, Treatment('b')) + C(grade, contr.SAS)",
    "sum": "`body mass` + C(g, contr.sum) + C(grade, Sum)",
    "helmert": "`body mass` + C(g, contr.helmert) + C(grade, Diff)",
    "polynomial_contrast": "`body mass` + C(grade, contr.poly)",
    "levels": "`body mass` + C(g, levels=['c', 'a', 'b']) + C(s1)",
    "crossed": "`body mass` * g + a:b",
    "factors_crossed": "`body mass` + g * h",
    "shared_slope": "a:g + a:h",
    "factors_alone": "`body mass` + g:h",
    "within": "g / `body mass`",
    "spline_by_factor": "bs(z, df=3):h",
    "summed_comparisons": "`body mass` + I((a > 0) + (b > 0))",
    "summed_booleans": "`body mass` + I(s1 + s2)",
    "log_of_two": "`body mass` + log(x, v)",
    "np_log_of_two": "`body mass` + np.log(x, v)",
    "fillna": "`body mass` + I(gaps.fillna(gaps.median())) + I(gaps.isna())",
    "nan_to_num": "`body mass` + np.nan_to_num(gaps)",
    "summaries": "I(z - z.mean()) + I(x / x.std())",
    "functions": "sqrt(x) + np.where(a > 0, a, 0) + I(z.clip(9, 11)) + I(g.isin(['a', 'b']))",
    "quoted": "`body mass` + Q('z')",
    "dropped": "`body mass` + gaps",
}


def cases():
    """Return, by name, a formula (None for arrays) and the model's fit, waiting to be called."""
    data, found = simulated(), {}
    averaged, linear = masvm.MASVM, masvm.LinearSVM

    def add(name, model, formula=FORMULA, rows=data, given=None, **options):
        built = model.from_formula(formula, rows.copy(), **given or {})
        if model is averaged:
            options = {"library": "nested"} | options
        found[name] = formula, partial(built.fit, **options)

    add("nested", averaged)
    add("extended", averaged, library="extended")
    add("unpenalised", linear)
    for name, model, options in [
        ("nested", averaged, {"library": "nested"}),
        ("extended", averaged, {"library": "extended"}),
        ("linear", linear, {}),
        ("tuned", linear, {"penalty": "l1"}),
    ]:
        auto = {"class_weight": "auto"}
        weights = {"sample_weight": "w", "class_weight": {"yes": 2.0}}
        add(f"{name}_groups", model, groups="id", **options)
        add(f"{name}_weights", model, given=weights, **options)
        add(f"{name}_threshold", model, "rare ~ b + v", given=auto, **options)
        add(f"{name}_infinite_threshold", model, "noise ~ v", given=auto, **options)
        array = model(data["y"].to_numpy(), data[["x", "z", "a"]].to_numpy())
        found[f"{name}_array"] = None, partial(array.fit, **options)
    found["nested_frame"] = "", averaged(data["y"], data[["x", "z", "g", "s1"]]).fit
    add("balanced", averaged, given={"class_weight": "balanced"})
    for weighting in ("select", "aew", "equal"):
        add(f"weighting_{weighting}", averaged, weighting=weighting)
    add("extended_select", averaged, library="extended", weighting="select")
    add("extended_splines", averaged, "y ~ bs(z, df=4) + g + a", library="extended", keep="a")
    for order in ("kolmogorov", "mean_variance", "information_gain"):
        add(f"order_{order}", averaged, order=order, n_models=2)
    add("order_given", averaged, "y ~ x + z + g", order=["z", "g", "x"])
    add("order_once", averaged, order_folds=None)
    add("candidates", averaged, "y ~ x + z + g", candidates=[[], ["z"], ["x", "g"]])
    add("keep", averaged, "y ~ x + z + g", keep="g", cv=5)
    add("fold_labels", averaged, cv=np.arange(N) % 4)
    add("dropped_nested", averaged, "y ~ z + gaps", given={"missing": "drop"})
    add("computed_response", averaged, "I(signal > 0.3) ~ x + z")
    add("dot", averaged, "y ~ . - b", data[["y", "x", "z", "g", "b"]])
    add("summed_nested", averaged, "y ~ I((a > 0) + (b > 0)) + log(x, v)", weighting="equal")
    for penalty in ("l1", "l2", "scad", "mcp"):
        add(penalty, linear, penalty=penalty)
        add(f"{penalty}_alpha", linear, penalty=penalty, alpha=0.03)
    add("scad_svmic", linear, penalty="scad", criterion="svmic")
    add("l1_grid", linear, penalty="l1", alpha=[0.1, 0.03, 0.01], cv="loo")
    for name, terms in TERMS.items():
        add(f"formula_{name}", linear, f"y ~ {terms}")
    ordered = data.assign(g=pd.Categorical(data["g"], list("cdab"), ordered=True))
    add("formula_category", linear, "y ~ z + x + g", ordered)

    three = data.assign(y=np.where(data["grade"] == 3, "maybe", data["y"]))
    holes = data.assign(g=data["g"].mask(data["id"] == 4), z=data["z"].mask(data["id"] % 5 == 1))
    for library in ("nested", "extended", "additive", "kernel"):
        add(f"{library}_classes", averaged, "y ~ x + z + g + b", three, library=library)
        add(f"{library}_filled", averaged, "y ~ ns(z, 3) + gaps * g + a", holes, library=library)
    add("linear_classes", linear, "y ~ z + gaps", three, {"missing": "impute"}, penalty="l2")
    add("l1_keep", linear, penalty="l1", keep="C(g)", criterion="cv1se")
    add("formula_r", linear, "y ~ factor(grade) + log(x, 2) + I(s1 == TRUE)")
    thin = sparse.csr_array(data[["x", "z", "a"]].mask(data["id"] % 2 == 0, 0))
    found["sparse"] = None, averaged(data["y"].to_numpy(), thin, names=["x", "z", "a"]).fit
    found["cut_off"] = FORMULA, lambda: found["extended"][1]().with_threshold(sensitivity=0.95)

    yes = data["y"] == "yes"
    for name, labels in {
        "bool": yes,
        "int": 2 * yes - 1,
        "float": yes + 0.5,
        "nullable": yes.astype("boolean"),
        "category": pd.Categorical(data["y"], ["yes", "no"]),
    }.items():
        add(f"labels_{name}", linear, "y ~ z + a", data.assign(y=labels))
    add("labels_positive", averaged, "y ~ z + a", given={"positive": "no"})
    for name, index in indexes().items():
        add(f"index_{name}", linear, "y ~ z", data.set_axis(index))

    def add_roc(name, formula="m ~ z + a + g + v", given=None, **options):
        add(
            f"roc_{name}", ROCRegression, formula, data, {"status": "y", **(given or {})}, **options
        )

    add_roc("no_covariates", "m ~ 1")
    add_roc("tied_no_covariates", "np.round(m) ~ 1")
    add_roc("tied", "np.round(m) ~ h", penalty=None)
    add_roc("unpenalised", penalty=None)
    for penalty in ("scad", "mcp", "lasso"):
        add_roc(penalty, penalty=penalty)
    for criterion in ("aic", "gcv", "cv"):
        add_roc(criterion, criterion=criterion)
    add_roc("fic", criterion="fic", focus=new_rows("frame").iloc[:2])
    add_roc("shrunk", penalty="lasso", refit=False, keep="v")
    add_roc("groups", groups="id")
    add_roc("weights", given={"sample_weight": "w"})
    add_roc("fractional", given={"sample_weight": "v"})
    add_roc("lower", given={"direction": "lower", "positive": "no"})
    add_roc("transforms", "np.log(m) ~ bs(z, df=3) + gaps + I(s1 + s2)", penalty=None)
    return found


def available(functions, res):
    """Return the value of each function that applies to these results."""
    values = {}
    for name, function in functions.items():
        try:
            values[name] = function(res)
        except (AttributeError, ValueError):
            continue
    return values


def write(folder):
    folder.mkdir(exist_ok=True)
    for name, (formula, fit) in cases().items():
        path = folder / f"{name}.masvm"
        if path.exists() and path.with_suffix(".json").exists():
            continue
        res = masvm.load(path) if path.exists() else fit()
        kind = "array" if formula is None else "frame"
        methods = sorted({*dir(res)} - {"plot_terms", "plot_boundary"})  # These need rows.
        plots = {plot: partial(draw, name=plot) for plot in methods if plot.startswith("plot_")}
        stored = {
            "named": formula or "y",
            "new": kind,
            "plots": list(available(plots, res)) if name in PLOTTED else [],
            "figures": plain(available(readers(kind), res)),
        }
        if not path.exists():
            res.save(path, include_rows=True)
        path.with_suffix(".json").write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
