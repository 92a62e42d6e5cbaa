"""The figures that the ROC vignette's text quotes are those that its code gives."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

VIGNETTE = Path(__file__).parents[2] / "vignettes" / "roc.py"


def test_the_text_quotes_the_output(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    found = runpy.run_path(str(VIGNETTE))
    lines = VIGNETTE.read_text("utf-8").splitlines()
    text = " ".join(line[2:] for line in lines if line.startswith("# "))
    new, roc, gains = found["new"], found["roc"], found["gains"]
    areas, cuts = found["by_age"].auc, found["thresholds"].threshold
    true_areas = norm.cdf((np.array([45, 75]) - 35) / 16 / np.sqrt(2))
    true_cuts = 10 * np.exp((np.array([0, 1]) + norm.ppf(0.9)) / 2)
    for quoted in [
        f"(AUC) is {new.auc().auc[0]:.2f}:",
        f"alike, is {new.cutoff().threshold[0]:.1f}.",
        f"higher by {gains.difference.whole:.2f},",
        f"gains {gains.difference.partial:.2f}.",
        f"covariate-adjusted AUC, {roc.adjusted_auc().auc:.2f},",
        f"AUC of {areas[45]:.2f}, and excellent at 75, with {areas[75]:.2f}.",
        "values are {:.2f} and {:.2f}.".format(*true_areas),
        f"above {cuts.no:.1f} and a smoker above {cuts.yes:.1f}.",
        "thresholds are {:.1f} and {:.1f}.".format(*true_cuts),
        "find {:.0%} and {:.0%}".format(*found["cuts"].sensitivity),
    ]:
        assert quoted in text
    assert gains.lower.whole > 0
    assert roc.selected == ["age", "smoker"]
    assert found["frequency"].round(1).tolist() == [1, 1, 0, 0]
