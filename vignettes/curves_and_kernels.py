# %% [markdown]
# # Curves and kernels
#
# The default fit is linear in the formula's terms. Two larger libraries of candidates relax that.
# `"additive"` lets each numeric term be a curve, and `"kernel"` also lets covariates interact. Both
# keep the linear candidates, so the data decide how much to bend.
#
# ## A risk that is high at both ends
#
# We simulate patients whose risk rises steadily with age, and rises on both sides of a normal
# sodium level. Their pulse does not matter.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

import masvm

rng = np.random.default_rng(0)


def draw_patients(n):
    age, sodium = rng.uniform(30, 90, n), rng.uniform(128, 152, n)
    log_odds = -2 + 0.05 * (age - 60) + 0.03 * (sodium - 140) ** 2
    died = rng.random(n) < expit(log_odds)
    return pd.DataFrame(
        {"age": age, "sodium": sodium, "pulse": rng.normal(75, 12, n), "died": died}
    )


model = masvm.MASVM.from_formula("died ~ age + sodium + pulse", draw_patients(600))
curved = model.fit(library="additive")
print(curved.summary())

# %% [markdown]
# Nearly all the weight has gone to candidates with curves, and the summary says that `sodium` is
# not straight. Coefficients cannot describe such a fit, so draw it.

# %%
curved.plot_terms()
plt.show()

# %% [markdown]
# Each plot shows what one term adds to the score. The fit has found the U in sodium, a steady rise
# with age, and little in pulse. We gave it no knots or degrees of freedom. The curves are broken
# lines, and small bends in a term that the summary calls straight are noise.

# %%
LIBRARIES = ["extended", "additive", "kernel"]
later = draw_patients(5000)
patients = pd.DataFrame({name: model.fit(library=name).evaluate(later) for name in LIBRARIES}).T
print(patients[["error", "auc", "log_loss"]].round(3))

# %% [markdown]
# On new patients the default, `"extended"`, is far behind, since the best straight line through a U
# is flat. Kernels add nothing here, as the truth is additive, but they cost little.
#
# ## Covariates that interact
#
# Now let the class depend on whether two covariates have the same sign. Neither says anything
# alone, so no sum of curves can help.


# %%
def draw_signs(n):
    u, v = rng.uniform(-1, 1, (2, n))
    return pd.DataFrame({"u": u, "v": v, "same": rng.random(n) < expit(15 * u * v)})


model = masvm.MASVM.from_formula("same ~ u + v", draw_signs(400))
fits = {name: model.fit(library=name) for name in LIBRARIES}
later = draw_signs(5000)
signs = pd.DataFrame({name: fit.evaluate(later) for name, fit in fits.items()}).T
print(signs[["error", "auc", "log_loss"]].round(3))

figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
for ax, (name, fit) in zip(axes, fits.items(), strict=True):
    fit.plot_boundary("u", "v", ax).set_title(name)
plt.show()

# %% [markdown]
# The shading is the predicted class. The first two fits find nothing, and do no better than a
# coin. The kernel machines find the four quadrants.
#
# ## Which to use
#
# Start with the default, and move on if `validate(library=...)` and its `compare` show a gain. Each
# step costs something in clarity. An additive fit is still a sum of terms that you can draw. A
# kernel's part of the score belongs to no term, and is made of training rows, so `save` refuses it
# unless you pass `include_rows=True`. If you know the shape, say so in the formula: `same ~ u * v`
# solves the second problem with one linear rule.

# %%
product = masvm.MASVM.from_formula("same ~ u * v", draw_signs(400)).fit().evaluate(later)
print(product[["error", "auc", "log_loss"]].round(3).to_string())
