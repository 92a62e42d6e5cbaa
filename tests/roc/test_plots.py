"""What the plots draw, and how they name it."""

import numpy as np
import pandas as pd
import pytest
from helpers.roc_data import DATA, model
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

from masvm.roc import ROCRegression

FIT = model(DATA.assign(sex=np.where(DATA.x6, "m", "f")), "y ~ np.log(x1) + sex").fit(None)
ROWS = pd.DataFrame({"x1": [45, 60.5], "sex": "f"})


def legend(plot, *arguments, **options):
    ax = plot(*arguments, ax=Figure().subplots(), **options)
    return [text.get_text().split(" (AUC")[0] for text in ax.get_legend().texts]


@pytest.mark.parametrize(
    ("new", "label", "names"),
    [
        (None, None, ["y, covariate-adjusted"]),
        (None, "PSA", ["PSA"]),
        (ROWS, None, ["x1 = 45", "x1 = 60.5"]),
        ({"x1": 45, "sex": "m"}, None, ["x1 = 45, sex = m"]),
        (ROWS.set_axis(["Ann", "Bo"]), None, ["Ann: x1 = 45", "Bo: x1 = 60.5"]),
        (ROWS, "PSA", ["PSA: x1 = 45", "PSA: x1 = 60.5"]),
        (ROWS, ["young", "old"], ["young", "old"]),
    ],
)
def test_curves_are_named(new, label, names):
    for results in (FIT, FIT.bootstrap(3)):
        assert legend(results.plot_roc, new, level=None, label=label) == names


def test_an_arrays_rows_are_named_too():
    fit = ROCRegression(DATA.y.to_numpy(), DATA[["x1", "x2"]].to_numpy(), DATA.status).fit(None)
    assert legend(fit.plot_roc, [[50, 0], [50, 1]], level=None) == ["x2 = 0", "x2 = 1"]


def test_the_other_plots_take_a_label():
    assert legend(FIT.plot_auc, ROWS, "x1") == ["sex = f"]
    assert legend(FIT.plot_auc, ROWS, "x1", label="women") == ["women"]
    assert legend(model().fit().plot_path, label="SCAD") == ["SCAD", "Least BIC"]


def test_each_drawn_curve_encloses_its_auc():
    lines = FIT.plot_roc(ROWS, ax=Figure().subplots()).lines[1:]
    areas = [trapezoid(line.get_ydata(), line.get_xdata()) for line in lines]
    assert_allclose(areas, FIT.auc(ROWS).auc)


def test_a_second_plot_on_the_same_axes_is_whole():
    ax, low = Figure().subplots(), pd.DataFrame({"x1": [10, 20, 30], "sex": "f"})
    for rows in (ROWS, low):
        FIT.plot_auc(rows, "x1", ax=ax)
    assert ax.get_ylim()[0] <= FIT.auc(low).lower.min() < 0.4


def test_bad_requests_are_named():
    with pytest.raises(ValueError, match="1 names for 2 curves"):
        FIT.plot_roc(ROWS, label=["one"])
    with pytest.raises(ValueError, match="1 to 10 rows"):
        FIT.plot_roc(ROWS.loc[[0] * 11])
