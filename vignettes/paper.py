# %% [markdown]
# # Section 5 of the paper, run again
#
# Table 1, Figures 1 and 2, and Table 2, with the published figures beside ours.
#
#     python vignettes/paper.py --data FOLDER --figures FOLDER
#
# Table 2 needs a folder with `wine_red.csv`, `pima.csv` and `ionosphere.csv`, as docs/paper.md
# describes. "MA-SVM" is `library="nested"`, which cross-fits the ordering. "MA-SVM (paper)",
# MS-SVM and AEW order the covariates once on all rows, as the paper does.

# %%
import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from masvm.simulate import compare, lda, probit

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--reps", type=int, default=100)
parser.add_argument("--data", type=Path, help="the folder of data sets for Table 2")
parser.add_argument("--figures", type=Path, help="save Figures 1 and 2 in this folder")
options = parser.parse_known_args()[0]
if options.data and not options.data.is_dir():
    parser.error(f"{options.data} is not a folder")

# Test error in % and hinge loss, as published.
PUBLISHED_METHODS = ["MA-SVM (paper)", "MS-SVM", "AEW", "SCAD-SVM", "L1-SVM", "SVM"]
PUBLISHED_ERROR = {
    "(100, 400)": [14.866, 16.581, 15.173, 18.895, 21.120, 33.920],
    "(100, 800)": [15.245, 17.053, 15.603, 19.590, 23.470, 38.060],
    "(200, 800)": [11.325, 13.922, 12.232, 11.490, 18.935, 33.760],
    "(200, 1600)": [11.327, 13.516, 12.297, 12.505, 19.045, 37.895],
    "Wine": [25.313, 27.625, 26.688, 26.938, 26.188, 38.688],
    "Diabetes": [21.785, 23.225, 22.961, 23.117, 22.559, 24.142],
    "Ionosphere": [15.000, 16.071, 15.714, 17.857, 15.317, 21.429],
}
PUBLISHED_HINGE = {
    "(100, 400)": [0.3360, 0.3355, 0.3611, 0.4760, 0.5587, 0.8031],
    "(100, 800)": [0.3734, 0.3463, 0.3699, 0.5416, 0.5824, 0.8898],
    "(200, 800)": [0.2731, 0.2903, 0.2924, 0.2799, 0.4766, 0.8021],
    "(200, 1600)": [0.2766, 0.2816, 0.2952, 0.3148, 0.4780, 0.8885],
    "Wine": [0.60731, 0.61357, 0.60680, 0.60936, 0.62473, 1.86933],
    "Diabetes": [0.53326, 0.49510, 0.53288, 0.54123, 0.52810, 0.85242],
    "Ionosphere": [0.39986, 0.34463, 0.39549, 0.63355, 0.41220, 0.54750],
}


def show_beside_paper(name, comparison):
    means = comparison.means
    table = {
        "error %": 100 * means["error"],
        "error se": 100 * means["error_se"],
        "paper's error": pd.Series(PUBLISHED_ERROR[name], PUBLISHED_METHODS),
        "hinge": means["hinge"],
        "hinge se": means["hinge_se"],
        "paper's hinge": pd.Series(PUBLISHED_HINGE[name], PUBLISHED_METHODS),
    }
    text = pd.DataFrame(table, means.index).round(3).to_string(na_rep="", index_names=False)
    print(f"\n{name}\n{text}", flush=True)


# %% [markdown]
# ## Table 1: Model 2 at four sizes (n, p)

# %%
for n, p in [(100, 400), (100, 800), (200, 800), (200, 1600)]:
    show_beside_paper(f"({n}, {p})", compare(probit(p), n=n, reps=options.reps))

# %% [markdown]
# MA-SVM has the least error at every size, and is within half a point of the paper's figure.
# The procedure as the paper writes it does not reach the paper's figures: at n = 200 it is two
# points or more behind. `high_dimensions.py` shows why cross-fitting helps.
#
# ## Figures 1 and 2: Model 1
#
# Delta is the distance between the classes. Figure 1 shows (error - Bayes error) / Bayes error.

# %%
CASES = {
    "p = q = 7, five observed": {"p": 7, "q": 7, "observed": 5},
    "p = 10, q = 5": {"p": 10, "q": 5},
    "p = 400, q = 5": {"p": 400, "q": 5},
}
cells = {}
for n in [100, 200]:
    for case, sizes in CASES.items():
        for delta in [0.5, 1, 1.5, 2, 2.5, 3]:
            design = lda(delta=delta, **sizes)
            means = compare(design, n=n, reps=options.reps).means
            cells[n, case, delta] = means.assign(relative=means["error"] / design.bayes_error - 1)
model_1 = pd.concat(cells, names=["n", "case", "delta"])

for number, column, label in [(1, "relative", "relative test error"), (2, "hinge", "hinge loss")]:
    by_case = model_1[column].groupby(["n", "case"], sort=False)
    figure, axes = plt.subplots(2, 3, figsize=(11, 6.5), sharex=True, layout="constrained")
    for ax, ((n, case), rows) in zip(axes.flat, by_case, strict=True):
        curves = rows.groupby("method", sort=False)
        for (method, curve), marker in zip(curves, "osv^Dx+", strict=True):
            ax.plot(
                curve.index.unique("delta"), curve.to_numpy(), marker=marker, ms=4, label=method
            )
        ax.set_title(f"n = {n}, {case}")
        if column == "hinge":  # One barely separable fit can lift a mean far off the scale.
            ax.set_ylim(0.1, 1.3)
    figure.supxlabel(r"$\Delta$")
    figure.supylabel(label)
    figure.legend(handles=ax.lines, loc="outside upper center", ncols=7, frameon=False)
    if options.figures:
        options.figures.mkdir(parents=True, exist_ok=True)
        figure.savefig(options.figures / f"paper-figure-{number}.png", dpi=80)

    averages = model_1[column].groupby(["method", "n", "case"], sort=False).mean()
    print(f"\nFigure {number}: {label}, averaged over Delta")
    print(averages.unstack(["n", "case"]).loc[means.index].round(3).to_string())

# %% [markdown]
# With 400 covariates, MA-SVM is ahead in most cells and the ordinary SVM is far behind. With
# ten or fewer, there is little to select, and shrinking the slopes does slightly better than
# averaging. MS-SVM's hinge loss is low because its score is clipped, which caps a row's loss at 2.
#
# ## Table 2: real data, split in half

# %%
DATA_SETS = {
    "Wine": ("wine_red.csv", "I(quality >= 6) ~ ."),
    "Diabetes": ("pima.csv", "diabetes ~ ."),
    "Ionosphere": ("ionosphere.csv", "Class ~ . - V1 - V2"),
}
for name, (file, formula) in DATA_SETS.items():
    if options.data and (options.data / file).exists():
        data = pd.read_csv(options.data / file)
        show_beside_paper(name, compare(data, formula, reps=options.reps))
    else:
        print(f"\n{name} is skipped: {file} is not in a folder named by --data.")

# %% [markdown]
# On Wine and Diabetes the seven methods are within half a point of each other. On Ionosphere the
# ordinary SVM is best. The paper's lead for MA-SVM on these sets does not appear.

# %%
plt.show()
