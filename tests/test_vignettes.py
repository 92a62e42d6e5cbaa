"""Every vignette runs as a notebook, and its figures bear out its text.

Each has a test named ``test_<file>``, which gets its variables from the fixture `names`.
"""

import pickle
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers.site import notebooks

from masvm.simulate import probit

VIGNETTES = Path(__file__).parents[1] / "vignettes"


@pytest.fixture
def names(request, tmp_path):
    """Run the vignette that the test is named for. Return its variables, and its `plots`."""
    script = VIGNETTES / f"{request.node.name.removeprefix('test_')}.py"
    wanted = compile(script.read_text("utf-8"), script, "exec").co_names
    dump = (
        "import cloudpickle, pathlib\n"
        f"kept = {{name: value for name, value in globals().items() if name in {wanted}}}\n"
        "pathlib.Path('variables').write_bytes(cloudpickle.dumps(kept))"
    )
    notebook = notebooks.execute(script, tmp_path, then=dump)
    assert [file.name for file in tmp_path.iterdir()] == ["variables"]
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    variables = pickle.loads((tmp_path / "variables").read_bytes())
    plots = sum("image/png" in output.get("data", {}) for output in outputs)
    yield SimpleNamespace(**variables | {"plots": plots})
    plt.close("all")


def test_every_vignette_has_a_test():
    assert {f"test_{script.stem}" for script in notebooks.SCRIPTS} <= globals().keys()


def test_quickstart(names):
    assert names.figures["auc"] > 0.95
    assert abs(names.figures["error"] - names.res.cv_error) < 0.05
    assert names.res.standardized_params.iloc[1:].abs().idxmax() == "PID"
    assert names.res.params["ClinLR"] < 0


def test_lesson(names):
    assert names.plots == 3
    marked = names.surface.table.set_index(["choice", "n"])
    risk, weights = marked["risk"], marked[["w1", "w2", "w3"]]
    assert (risk["least CV loss"] < risk["selected"] - 0.03).all()
    assert weights.loc["least risk"].min(axis=None) > 0.1
    miss = (weights.loc["least CV loss"] - weights.loc["least risk"]).abs().max(axis=1)
    assert miss[50] > 0.1 and miss[3200] < 0.02

    excess = names.ratios - 1
    assert (excess["cv"] < excess["select"]).all()
    assert excess["select"][1600] < 0.01 < 0.03 < excess["equal"][1600]
    error = names.result.means["error"].unstack()
    assert (error[["MA-SVM", "MA-SVM (paper)"]].max(axis=1) < error["MS-SVM"]).all()


def test_optimality(names):
    assert names.plots == 1
    assert names.risk > names.xi
    for demo in (names.demo, names.growing):
        assert demo.table.groupby("n")["ratio"].median().is_monotonic_decreasing
    assert names.demo.table.query("n == 1600")["ratio"].mean() == pytest.approx(1.006, abs=0.001)


def test_high_dimensions(names):
    means = names.table.groupby("ordering").mean()
    assert means["true loss"].min() >= 1
    assert means["CV loss"]["ordered on all rows"] < 0.7 < 0.9 < means["CV loss"]["cross-fitted"]
    separable = pd.DataFrame(names.candidates).query("separable")
    assert (separable["CV loss"] < separable["true loss"]).all()
    assert separable["weight"].sum() > 0.5 > separable["cross-fitted weight"].sum()


def test_roc(names):
    assert names.plots == 2
    assert {"age", "smoker"} <= set(names.roc.selected)
    assert names.roc.auc(names.ages)["auc"].is_monotonic_increasing


def test_the_paper_script_reads_a_data_folder_and_saves_its_figures(tmp_path, monkeypatch, capsys):
    y, X = probit(6).sample(80, 0)
    frame = pd.DataFrame(X, columns=[f"V{j}" for j in range(1, 7)])
    frame.assign(quality=np.where(y > 0, 6, 5)).to_csv(tmp_path / "wine_red.csv", index=False)
    frame.assign(Class=np.where(y > 0, "g", "b")).to_csv(tmp_path / "ionosphere.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "--reps", "1", "--data", ".", "--figures", "figures"])
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    runpy.run_path(str(VIGNETTES / "paper.py"), run_name="__main__")
    out = capsys.readouterr().out
    for expected in ["(200, 1600)", "Wine", "Ionosphere", "pima.csv is not in"]:
        assert expected in out
    saved = sorted(path.name for path in (tmp_path / "figures").iterdir())
    assert saved == ["paper-figure-1.png", "paper-figure-2.png"]
