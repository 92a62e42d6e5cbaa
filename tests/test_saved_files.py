"""Files of format version 1 still load, and give what they gave when they were written.

Running this module as a script writes any that are absent. Never rewrite a released one.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import masvm

FOLDER = Path(__file__).parent / "data" / "version1"
FORMULA = "y ~ np.log(x) + center(z) + C(g)"
FITS = {
    "nested": (masvm.MASVM, {}),
    "extended": (masvm.MASVM, {"library": "extended"}),
    "unpenalised": (masvm.LinearSVM, {}),
    "scad": (masvm.LinearSVM, {"penalty": "scad"}),
}
NEW = {"x": [0.3, 1.0, 4.0], "z": [9.0, 10.5, 12.0], "g": ["a", "b", "c"]}


def figures(res):
    scores = [res.predict(NEW, which) for which in ("score", "prob")]
    return [*res.params, *np.concatenate(scores).tolist(), *res.evaluate()]


@pytest.mark.parametrize("name", FITS)
def test_a_version_1_file_loads(name):
    res = masvm.load(FOLDER / f"{name}.masvm")
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    np.testing.assert_allclose(figures(res), expected, rtol=1e-8, atol=1e-10)
    assert res.predict(NEW).tolist()[::2] == ["no", "yes"]
    assert FORMULA in str(res.summary())


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.lognormal(size=60), "z": rng.normal(10, 1, 60)})
    data["g"] = rng.choice(list("abc"), 60)
    signal = np.log(data["x"]) + (data["z"] - 10) + (data["g"] == "b") + rng.standard_normal(60)
    data["y"] = np.where(signal > 0.3, "yes", "no")
    FOLDER.mkdir(exist_ok=True)
    for name, (model, options) in FITS.items():
        if not (FOLDER / f"{name}.masvm").exists():
            res = model.from_formula(FORMULA, data).fit(**options)
            res.save(FOLDER / f"{name}.masvm")
            (FOLDER / f"{name}.json").write_text(json.dumps(figures(res)) + "\n")
