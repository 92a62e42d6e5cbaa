"""Every vignette runs from top to bottom, at small size."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from masvm.simulate import probit

VIGNETTES = Path(__file__).parents[1] / "vignettes"


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    def run_vignette(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), "--reps", "2", *arguments])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    monkeypatch.setattr(
        plt, "show", lambda: [plt.figure(n).canvas.draw() for n in plt.get_fignums()]
    )
    yield run_vignette
    plt.close("all")


@pytest.mark.parametrize(
    "path", sorted(set(VIGNETTES.glob("*.py")) - {VIGNETTES / "paper.py"}), ids=lambda p: p.name
)
def test_vignette_prints_and_leaves_no_files(path, run, tmp_path):
    assert "# %% [markdown]" in path.read_text(encoding="utf-8")
    assert run(path).strip()
    assert not list(tmp_path.iterdir())


def test_paper_vignette_reads_a_data_folder_and_saves_its_figures(run, tmp_path):
    y, X = probit(6).sample(80, 0)
    frame = pd.DataFrame(X, columns=[f"V{j}" for j in range(1, 7)])
    frame.assign(quality=np.where(y > 0, 6, 5)).to_csv(tmp_path / "wine_red.csv", index=False)
    frame.assign(Class=np.where(y > 0, "g", "b")).to_csv(tmp_path / "ionosphere.csv", index=False)
    out = run(VIGNETTES / "paper.py", "--reps", "1", "--data", ".", "--figures", "figures")
    for expected in ["(200, 1600)", "Wine", "Ionosphere", "pima.csv is not in"]:
        assert expected in out
    saved = sorted(path.name for path in (tmp_path / "figures").iterdir())
    assert saved == ["paper-figure-1.png", "paper-figure-2.png"]
