"""Small frames of the kind that users have."""

import numpy as np
import pandas as pd


def patients(n=240, seed=0, classes=2, missing=0.0):
    """A curved number, a straight one, noise, a factor and a flag; and a text label `y`."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n),
            "dose": rng.lognormal(size=n),
            "noise": rng.normal(size=n),
            "site": rng.choice(["east", "north", "west"], n),
            "smoker": rng.random(n) < 0.3,
        },
        index=[f"p{seed}-{i}" for i in range(n)],
    )
    first = (data["age"] - 50) / 12 + 1.5 * (data["site"] == "west") - 0.5
    second = 1.5 * np.log(data["dose"]) + data["smoker"]
    if classes == 2:
        data["y"] = np.where(first + second + rng.logistic(size=n) > 0, "yes", "no")
    else:
        angles = 2 * np.pi * np.arange(classes) / classes
        utility = np.outer(first, np.cos(angles)) + np.outer(second, np.sin(angles))
        chosen = (2 * utility + rng.gumbel(size=(n, classes))).argmax(axis=1)
        data["y"] = [f"type {chr(97 + code)}" for code in chosen]
    for name in ("age", "site"):
        data[name] = data[name].mask(rng.random(n) < missing)
    return data
