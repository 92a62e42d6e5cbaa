"""Slow, independent answers from HiGHS and Clarabel.

X is n x k without a constant, y is +1 or -1, and coefficients are (intercept, slopes). Scores are
good to about 1e-4 where the tie rule applies, and to 1e-8 elsewhere.
"""

import clarabel
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


class NoAnswer(Exception):
    """The independent solver failed."""


def _linprog(*args, **kwargs):
    for options in (TIGHT, {"presolve": False}):
        lp = linprog(*args, **kwargs, options=options)
        if lp.success:
            return lp
    raise NoAnswer


def standardised(X, weight=None):
    centred = X - np.average(X, axis=0, weights=weight)
    scale = np.sqrt(np.average(centred**2, axis=0, weights=weight))
    return centred / np.where(np.ptp(X, axis=0) > 0, scale, np.inf)


def signed_rows(Z, y):
    return y[:, None] * np.column_stack([np.ones(len(y)), Z])


def hinge_loss(Z, y, beta, weight=None):
    return np.average(np.maximum(1 - signed_rows(Z, y) @ beta, 0), weights=weight)


def hinge_dual(Z, y, weight):
    A = signed_rows(Z, y)
    bounds = np.column_stack([np.zeros(len(y)), weight])
    zero = np.zeros(A.shape[1])
    return _linprog(-np.ones(len(y)), A_eq=A.T, b_eq=zero, bounds=bounds)


def hinge_fit(Z, y, weight=None):
    """The hinge-loss minimiser with the smallest slopes."""
    weight = np.ones(len(y)) if weight is None else weight
    Z, y, weight = Z[weight > 0], y[weight > 0], weight[weight > 0]
    A, lp = signed_rows(Z, y), hinge_dual(Z, y, weight)
    low, high = lp.x < 1e-8 * weight, lp.x > (1 - 1e-8) * weight
    on = ~low & ~high
    if on.sum() == A.shape[1]:
        return -lp.eqlin.marginals
    beta = _smallest_on_face(A[on], A[low], A[high])
    if np.abs(beta[1:]).max(initial=0) < 1e-5:
        beta[0] = np.sign(np.round(weight @ y / weight.sum(), 12))
    return beta


def _smallest_on_face(on, outside, inside):
    """Minimise the slopes' norm with margins = 1, >= 1 and <= 1 on the three sets of rows."""
    on, outside, inside = (np.unique(rows, axis=0) for rows in (on, outside, inside))
    A = sparse.csc_matrix(np.vstack([on, -outside, inside]))
    b = np.r_[np.ones(len(on)), -np.ones(len(outside)), np.ones(len(inside))]
    d = A.shape[1]
    cones = [clarabel.ZeroConeT(len(on)), clarabel.NonnegativeConeT(len(outside) + len(inside))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = 1e-14
    settings.tol_feas = 1e-11
    P = sparse.diags(np.r_[0.0, np.ones(d - 1)], format="csc")
    # An interior-point method can diverge on a face with no interior; a little slack gives it one.
    for slack in (0, 1e-9, 1e-7):
        wider = b + slack * (np.arange(len(b)) >= len(on))
        solution = clarabel.DefaultSolver(P, np.zeros(d), A, wider, cones, settings).solve()
        beta = np.array(solution.x)
        gap = abs(solution.obj_val - solution.obj_val_dual) / (1 + solution.obj_val)
        if gap < 1e-8 and (A @ beta - b).max() < 1e-6 and np.abs(beta).max() < 1e9:
            return beta
    raise NoAnswer


def held_out_margins(Z, y, rows, weight=None):
    """The margins of `rows` under a fit from scratch without them."""
    weight = np.ones(len(y)) if weight is None else weight.copy()
    weight[rows] = 0
    return signed_rows(Z, y)[rows] @ hinge_fit(Z, y, weight)


def loo_margins(Z, y, rows=None, weight=None):
    rows = range(len(y)) if rows is None else rows
    return np.array([held_out_margins(Z, y, [i], weight)[0] for i in rows])


def l1_fit(Z, y, weight, penalty):
    """The least weighted mean hinge loss + penalty @ |slopes|, and coefficients that attain it."""
    A, k = signed_rows(Z, y), Z.shape[1]
    lp = _linprog(
        np.r_[-np.ones(len(y)), np.zeros(k)],
        A_eq=np.column_stack([A.T, np.eye(k + 1)[:, 1:]]),
        b_eq=np.zeros(k + 1),
        bounds=[*((0, w) for w in weight), *((-c, c) for c in penalty * weight.sum())],
    )
    return -lp.fun / weight.sum(), -lp.eqlin.marginals


def l2_fit(Z, y, weight, penalty):
    """The minimiser of the weighted mean hinge loss + penalty @ slopes^2 / 2."""
    (n, p), slack = Z.shape, sparse.eye(len(y))
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-12
    solver = clarabel.DefaultSolver(
        sparse.diags(np.r_[0, penalty * np.ones(p), np.zeros(n)], format="csc"),
        np.r_[np.zeros(1 + p), weight / weight.sum()],
        -sparse.bmat([[signed_rows(Z, y), slack], [None, slack]], format="csc"),
        np.r_[-np.ones(n), np.zeros(n)],
        [clarabel.NonnegativeConeT(2 * n)],
        options,
    )
    return np.array(solver.solve().x[: 1 + p])


def lambda_max(Z, y, weight, factors):
    """The least lambda whose dual reaches the intercept-only loss."""
    A, n = signed_rows(Z, y), len(y)
    G = A[:, 1:].T
    lp = _linprog(
        np.r_[np.zeros(n), 1],
        A_ub=np.column_stack([np.vstack([G, -G]), -np.r_[factors, factors]]),
        b_ub=np.zeros(2 * len(G)),
        A_eq=[np.r_[y, 0], np.r_[np.ones(n), 0]],
        b_eq=[0, weight.sum() - abs(weight @ y)],
        bounds=[*((0, w) for w in weight), (0, None)],
    )
    return lp.fun / weight.sum()


def best_weights(margins, weight, lexicographic=False):
    """The least mean hinge loss of margins @ w on the simplex, and w (largest w_1, then w_2...)."""
    n, K = margins.shape
    cost = np.r_[np.zeros(K), weight / weight.sum()]
    A, b = np.column_stack([-margins, -np.eye(n)]), -np.ones(n)
    simplex = {"A_eq": [np.r_[np.ones(K), np.zeros(n)]], "b_eq": [1]}
    lp = _linprog(cost, A, b, **simplex)
    loss = lp.fun
    for k in range(K - 1 if lexicographic else 0):
        A, b = np.vstack([A, cost]), np.r_[b, lp.fun + 1e-9]
        cost = -np.eye(K + n)[k]
        lp = _linprog(cost, A, b, **simplex)
    return loss, lp.x[:K]
