# %% [markdown]
# # Why averaging beats selection
#
# We have several candidate classifiers and one sample. *Selection* keeps the candidate with the
# least cross-validated (CV) loss. *Averaging* adds up the candidates' scores, with the weights that
# have the least CV loss. Which does better on new rows?
#
# In a simulation we can say exactly, because the *risk* of any linear rule, its expected hinge loss
# on a new row, is known. Here there are ten correlated covariates, and the first four matter.

# %%
import matplotlib.pyplot as plt

from masvm.simulate import compare, optimality, probit, risk_surface

design = probit(p=10)

# %% [markdown]
# ## Selection sees only the corners
#
# Take three candidates, each of which knows part of the truth. Weights that are at least 0 and sum
# to 1 form a triangle, with one candidate at each corner. The top row shows what a sample tells us
# about each point, and the bottom row what we would like to know.

# %%
candidates = [["x1"], ["x2", "x3"], ["x4"]]
surface = risk_surface(design, n=[50, 200, 3200], candidates=candidates)
surface.plot()
plt.show()
print(surface.summary())

# %% [markdown]
# - **The least risk is inside the triangle.** The hinge loss is convex, so an average's risk is at
#   most the average of the risks, and it is less where the candidates err on different rows.
#   However large the sample, selection stays at a corner.
# - **The two rows come to agree.** At n = 50 the CV loss is a rough picture of the risk, and the
#   circle misses the star. At n = 3200 they coincide.
# - **A miss costs little.** The risk is flat near its minimum, so at every n the average is well
#   ahead of the selected candidate.
#
# ## When one candidate is right
#
# That was hard on selection, since no candidate held all four covariates. Now let candidate k use
# the first k, so that the fourth is the true model. We draw 50 samples of each size, and measure
# how far each way of weighting is above the best weights for that sample.

# %%
demo = optimality(design, n=[100, 200, 400, 800, 1600], reps=50)
demo.plot_weightings()
plt.show()

ratios = demo.weightings.pivot_table("ratio", "n", "weighting")
print(ratios.round(3))

# %% [markdown]
# Selection now catches up as n grows, but it is behind at every size. It stakes everything on small
# and noisy differences between CV losses, where the average spreads the bet.
#
# Equal weights estimate nothing, so in a moderate sample they can match the average, and in other
# designs they beat it. But they go on paying for the poor candidates, and their curve levels off.
# That the average's curve goes to 0 is the paper's Theorem 3.3.
#
# ## Does it show in the error rate?
#
# In practice the covariates do not come in order, and most are noise. Take 100 of them, and let the
# data order them. "MS-SVM" selects among the same candidates that "MA-SVM (paper)" averages.
# "MA-SVM" also keeps each held-out row out of the ordering.

# %%
methods = ["MA-SVM", "MA-SVM (paper)", "MS-SVM"]
result = compare(probit(p=100), n=[50, 100, 200, 400], reps=30, methods=methods)
figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
result.plot("error", axes[0])
result.plot("log_loss", axes[1])
plt.show()
print(result.summary())

# %% [markdown]
# Averaging has the lower error at every size. `vs first` pairs the methods on each sample, so its
# standard error is the one to judge a difference by.
#
# Read the other columns with care. MS-SVM clips its score to [-1, 1]. That caps a row's hinge loss,
# which flatters it, and ties the rows that it is surest of, which costs it AUC and log loss.
#
# ## Exercises
#
# 1. Give `risk_surface` nested candidates, such as the first 2, 4 and 10 covariates. Where does the
#    star go as n grows, and why?
# 2. Run `optimality(probit(12, beta=[1.5 / j for j in range(1, 13)], rho=0))`, in which every
#    covariate matters a little. From what n does averaging beat equal weights?
# 3. Change `seed` in `risk_surface`. Which moves more at n = 50, the circle or the star?
