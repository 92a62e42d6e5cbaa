"""A folder of real data sets, and the splits on which its peers were scored.

The folder holds peers.csv (kind, set, peer, error, auc) and data/SET.csv.gz, whose last column, y,
is the class, numbered from 0.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit


def peers(folder, kind):
    """A row for each "binary" or "multiclass" set; columns are ("error" or "auc", peer), in %."""
    table = pd.read_csv(folder / "peers.csv")
    return table[table.kind == kind].pivot(index="set", columns="peer", values=["error", "auc"])


def splits(folder, name):
    """Yield (X, y, X_test, y_test): two thirds of the rows, or 1,000, against up to 4,000."""
    X = pd.read_csv(folder / "data" / f"{name}.csv.gz")
    y = X.pop("y")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    train = min(1000, 2 * len(y) // 3)
    test = min(len(y) - train, 4000)
    count = int(np.clip(round(1500 / test), 2, 6))
    splitter = StratifiedShuffleSplit(count, train_size=train, test_size=test, random_state=1)
    for a, b in splitter.split(y, y):
        yield X.iloc[a], y.iloc[a], X.iloc[b], y.iloc[b]


def numeric(X, *others):
    """The matrices that peers get: dummies, medians in missing cells, standardised columns."""
    frames = [
        pd.get_dummies(own, drop_first=True, dtype=float).astype(float) for own in (X, *others)
    ]
    arrays = [frame.fillna(frames[0].median()).to_numpy() for frame in frames]
    mean, sd = arrays[0].mean(axis=0), arrays[0].std(axis=0)
    return [(array - mean)[:, sd > 0] / sd[sd > 0] for array in arrays]


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))
