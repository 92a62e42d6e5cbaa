"""The statistical constants of the default fit, each with its reason. n counts cases."""

# Folds

#: Below this many cases, a fit on four fifths of them is visibly worse than on nine tenths.
TEN_FOLDS_BELOW = 150
#: The folds are drawn again below each of these sizes, as one draw is then much of the noise.
REPEAT_BELOW = (150, 900)
#: With this many cases, and this many for each column, the mean of the fits to two halves is as
#: good as a fit to all the rows.
TWO_FOLDS_FROM, TWO_FOLDS_FROM_PER_COLUMN = 5000, 50

# The nested family

#: The cost of leaving out each row grows with the square of their number.
LEAVE_ONE_OUT_UP_TO = 1000
#: Larger candidates gain nothing beside the penalised families. The paper's sqrt(n) also applies.
NESTED_TERMS, NESTED_COLUMNS = 12, 24

# The penalised families. An L2 penalty is this number over 2, times the slopes' squared norm.

#: Forward selection stops at this multiple of sqrt(n) terms, with sizes growing by this ratio.
FORWARD_REACH, FORWARD_GROWTH = 2, 1.25
#: Over n. It only keeps the slopes finite when the classes are separable.
FORWARD_L2 = 0.1
#: Screening goes on to n terms. Its penalty is heavy, as marginal screening picks correlated terms.
SCREENED_GROWTH, SCREENED_L2 = 1.5, 0.1
#: The elastic net's last L1 penalty over its first, if p <= n and if p > n, where it saturates.
NET_STEPS, NET_DEPTH, NET_DEPTH_WIDE = 10, 0.005, 0.02
#: Its L2 penalty over its L1, which shares a slope among correlated columns.
NET_RATIO = 2.0
#: Times max(1, p / n): from nearly the classes' mean difference to the less of 5e-4 and 0.05 / n.
RIDGE_STEPS, RIDGE_TOP, RIDGE_BOTTOM, RIDGE_BOTTOM_TIMES_N = 8, 5.0, 5e-4, 0.05
#: Over n, and added if n >= 4p. Heavy tails, and contrasts of nearly equal columns, need large
#: standardised slopes.
RIDGE_TAIL = (2e-3, 1e-4)
#: Dividing by the SD inflates a rare word or level. If a share f < 1/2 of a column differs from its
#: commonest value, it is scaled back by (4 f (1 - f)) to this power; 1/2 would undo the division.
RARITY_POWER = 0.25
#: Newton's method stops at a step that gains this share of the objective, or this much over n. The
#: next step would gain a hundredth of that, far below the sampling error.
TOLERANCE, TOLERANCE_TIMES_N = 1e-3, 2.0

# Weights

#: A ridge on the standardised slope of each calibration keeps it finite on separable scores.
CALIBRATION_RIDGE = 0.5
#: The fits on a path are weighted by exp(-summed held-out log loss / this): their likelihoods.
TEMPERATURE = 1.0
#: A fit with less weight than this, beside the best, only adds columns to the rule.
NEGLIGIBLE_WEIGHT = 1e-3
#: The families' weights have a Dirichlet prior, worth this many cases, to steady small samples.
PRIOR_CASES = 0.5
