# %% [markdown]
# # The optimality theorem at work
#
# MA-SVM weights its candidates by their leave-one-out loss. The weights we would like minimise
# EHR(w), the expected hinge loss on a new row, which a sample cannot tell us. Theorem 3.3 says
# that the price of not knowing it vanishes: EHR(w-hat) / inf EHR(w) tends to 1.
#
# In a simulation we do know EHR, exactly, so we can watch that happen.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import masvm
from masvm.simulate import optimality, probit

# %% [markdown]
# ## One sample
#
# The design has ten correlated covariates, and the first four matter. Candidate k uses the first k.

# %%
design = probit(p=10)
y, X = design.sample(100, seed=0)
fit = masvm.MASVM(y, X).fit(order=[f"x{j}" for j in range(1, 11)])

best = design.best_weights(fit.model_params)
candidates = {
    "CV loss": fit.model_cv_loss,
    "EHR": design.hinge_risk(fit.model_params),
    "CV weight": fit.weights,
    "best weight": best,
}
print(pd.DataFrame(candidates).round(3))

risk, xi = design.hinge_risk(fit.params), design.hinge_risk(best @ fit.model_params)
print(f"EHR of the fit {risk:.3f}, of the best weights {xi:.3f}, ratio {risk / xi:.3f}")

# %% [markdown]
# Small candidates miss signal and large ones fit noise. With 100 rows the CV loss is a rough guide
# to EHR, so the two sets of weights differ and the ratio is above 1.
#
# ## As n grows
#
# Repeat that with 50 samples of each size.

# %%
demo = optimality(design, n=[100, 200, 400, 800, 1600])
print(demo.summary())
demo.plot()
plt.show()

# %% [markdown]
# Read the plots from the middle. Every candidate nears its population coefficients (Theorem 3.1).
# So the CV loss nears EHR, whatever the weights (Lemma 3.2, right). So the weights that minimise
# one nearly minimise the other (Theorem 3.3, left).
#
# The dashed lines are the theory's rates, scaled to meet the first point. The ratio falls faster
# than its rate, which is only an upper bound: EHR is flat near its minimum, so slightly wrong
# weights cost very little.
#
# ## With p and K growing too
#
# The theory lets p outgrow n if the candidates stay small. Here p = 2n and K = 2 n^(1/5).

# %%
growing = optimality(
    lambda n: probit(p=2 * n),
    n=[100, 200, 400],
    n_models=lambda n: round(2 * n**0.2),
)
print(growing.summary())

# %% [markdown]
# The ratio still tends to 1, though the rate falls slowly.
# The vignette *Why averaging beats selection* compares other weights.
