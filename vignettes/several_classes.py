# %% [markdown]
# # Several classes
#
# Which digit is this? scikit-learn bundles 1,797 handwritten digits from E. Alpaydin's data in
# the UCI repository, each an image of 8 by 8 grey levels. We train on half of them. The call is the
# same as for two classes.

# %%
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.colors import CenteredNorm
from sklearn.datasets import load_digits

import masvm

X, y = load_digits(return_X_y=True, as_frame=True)
X_train, y_train, X_test, y_test = X[::2], y[::2], X[1::2], y[1::2]

res = masvm.MASVM(y_train, X_train).fit()
print(res.summary())

# %% [markdown]
# masvm has fitted an average for each of the 45 pairs of digits, and combined their probabilities
# into one for each digit.
#
# - **The held-out predictions** have a row for each true digit. Nearly all the counts are on the
#   diagonal.
# - **The terms** are ranked by how much they move a pair's log-odds, over all the pairs. The last
#   column names the pair that each does most to tell apart.
# - **Some pixels are blank** in every image. They do no harm, and a note names them.
#
# ## New images

# %%
figures = res.evaluate(X_test, y_test)
print(figures[["error", "auc", "log_loss"]].round(3).to_string())
res.plot_confusion(new=X_test, y=y_test)
plt.show()

# %% [markdown]
# Guessing would get nine in ten wrong, and the fit gets a few in a hundred. The AUC is a mean over
# the pairs.
#
# ## Which predictions to trust
#
# Each image has ten probabilities, which sum to 1. The predicted class is the most probable.

# %%
probs = res.predict(X_test, which="prob")
print(probs.head().round(2))

wrong = res.predict(X_test) != y_test
confidence = pd.cut(probs.max(axis=1), [0, 0.6, 0.95, 1]).rename("largest probability")
by_confidence = wrong.groupby(confidence, observed=True).agg(images="size", error="mean")
print(by_confidence.round(3))

# %% [markdown]
# The probabilities mean something: the surer the fit, the fewer its mistakes. Sending the doubtful
# images to a person would remove most of the errors.
#
# ## One pair
#
# Each pair has the full results of a fit of two classes, with a summary, plots and a bootstrap. The
# later class is the positive one. As the covariates are pixels, we can draw the slopes as an image.

# %%
pair = res.pairs[3, 8]
slopes = pair.standardized_params.drop("Intercept").to_numpy().reshape(8, 8)

figure, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
for ax, digit in zip(axes[:2], [3, 8], strict=True):
    ax.imshow(X_train[y_train == digit].mean().to_numpy().reshape(8, 8), cmap="Greys")
    ax.set(title=f"The mean {digit}", xticks=[], yticks=[])
image = axes[2].imshow(slopes, cmap="RdBu_r", norm=CenteredNorm())
axes[2].set(title="Slopes, 8 against 3", xticks=[], yticks=[])
figure.colorbar(image, label="slope per SD")
plt.show()

# %% [markdown]
# Ink on a red pixel speaks for an 8. The reddest are on the left, where an 8 closes its loops and a
# 3 stays open.
