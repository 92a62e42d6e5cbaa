"""A bounded dual simplex. Every linear programme in the package runs on it.

With residuals r_i = b_i - a_i'beta, the problem and its dual are

    minimise   sum_i max(lower_i r_i, upper_i r_i)
    maximise   sum_i alpha_i b_i   subject to   sum_i alpha_i a_i = 0,  lower <= alpha <= upper.

A hinge term has b = 1 and bounds [0, weight]; an L1 penalty has a = e_j, b = 0 and bounds
[-lambda, lambda]. A basis is d rows with r = 0, which fix beta. Any other row's alpha sits at the
bound that its residual points to, so every basis is a valid start, whatever the bounds. A pivot
releases a basic row whose alpha is out of bounds and follows that edge to its lowest point.

Ties between residuals are broken by a tiny perturbation of `gap`. It only steers the pivots: beta
and the certificate use the true b.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from masvm._vector cimport (
    LANES, read_row, row_of, scramble, vec_add, vec_combine, vec_dot, vec_exchange, vec_product,
    vec_ratios, vec_violation, whole_panels,
)

cdef double PERTURBATION = 1e-11
# These five are relative to the length of the edge.
cdef double DATA_ROUNDING = 1e-11
cdef double OWN_ROUNDING = 1e-14
cdef double COLLINEAR = 1e-10
cdef double ZERO_RATE = 1e-13
cdef double RISKY_PIVOT = 1e-5
cdef int PIVOTS_PER_INVERSE = 400
cdef int SINGLE_STEPS = 10


cdef class Simplex(Runtime):
    cdef int allocate(self, int width, Py_ssize_t rows) except -1 nogil:
        """Make room for `width` columns, as many head rows, and `rows` data rows."""
        self.width, self.head = width, whole_panels(width)
        rows = self.head + whole_panels(rows)
        cdef size_t across = self.head * sizeof(double), down = rows * sizeof(double)
        # One large block comes straight from the system, so rows never in play take no memory.
        self.reserve(&self.A, (width + 6) * down, False)
        self.b = self.A + width * rows
        self.lower = self.b + rows
        self.gap = self.lower + rows
        self.rate = self.gap + rows
        self.ratio = self.rate + rows
        self.passed = <int*>(self.ratio + rows)
        self.reserve(&self.upper, down)
        self.reserve(&self.side, down)
        self.reserve(&self.basis, width * sizeof(int))
        self.reserve(&self.inverse, width * across)
        self.reserve(&self.alpha, across)
        self.reserve(&self.norm, across)
        self.reserve(&self.beta, across)
        self.reserve(&self.h, across)
        self.reserve(&self.edge, across)
        self.reserve(&self.entering, across)
        return self.reserve(&self.theta, across)

    cdef double dual_tolerance(self, int k) noexcept nogil:
        """How far from a bound basic alpha k may be and still count as on it."""
        cdef double length = sqrt(self.norm[k])
        cdef double noise = DATA_ROUNDING * min(length, 100)
        if is_free(self, k):
            noise = COLLINEAR * min(length, 3)
        # Rounding in the data must not break a tie, but a long edge must not hide a descent.
        return sqrt(self.mass) * max(noise, OWN_ROUNDING * length)

    cdef int bound_met(self, int k) noexcept nogil:
        """-1 or +1 if basic alpha k is at its lower or upper bound, which signals a tie; else 0."""
        cdef double above = self.alpha[k] - self.lower[self.basis[k]]
        cdef double below = self.upper[self.basis[k]] - self.alpha[k]
        if min(above, below) > Simplex.dual_tolerance(self, k):
            return 0
        return -1 if above <= below else 1

    cdef void read_edge(self, int k) noexcept nogil:
        read_row(self.inverse, self.width, self.d, k, self.edge)

    cdef void exchange(self, int k, Py_ssize_t i) noexcept nogil:
        """Make the expressed row i basic row k. `edge` is the inverse's row k, before and after."""
        cdef double scale = 1 / self.theta[k]
        cdef int j
        for j in range(self.d):
            self.edge[j] *= scale
        self.theta[k] -= 1
        vec_exchange(self.inverse, self.width, self.d, self.theta, self.edge, self.h, self.alpha,
                     self.norm)
        self.basis[k] = <int>i

    cdef void read(self, Py_ssize_t i, double* out) noexcept nogil:
        read_row(self.A, self.width, self.d, i, out)

    cdef void express(self, Py_ssize_t i) noexcept nogil:
        """Put row i in `entering`, and its coordinates in the basis in `theta`."""
        read_row(self.A, self.width, self.d, i, self.entering)
        vec_product(self.inverse, self.width, self.d, self.d, self.entering, self.theta)

    cdef void find_ratios(self, const double* direction, double tiny, double* least) noexcept nogil:
        """Find each row's `rate` along a direction, and in `ratio` the step that closes its gap."""
        cdef Py_ssize_t first = self.first
        vec_ratios(self.A + first * self.width, self.width, self.d, self.m - first, direction,
                   self.side + first, self.gap + first, tiny, self.rate + first,
                   self.ratio + first, least)

    cdef void accumulate(self, Py_ssize_t i, double change) noexcept nogil:
        """Account in h for a change in row i's alpha."""
        cdef double* row = row_of(self.A, self.width, i)
        cdef double* h = self.h
        cdef Py_ssize_t j
        if change != 0:
            self.mass += change * change
            for j in range(self.d):
                h[j] += change * row[j * LANES]

    cdef void flip(self, Py_ssize_t i) noexcept nogil:
        self.side[i] = -self.side[i]
        self.accumulate(i, self.side[i] * (self.upper[i] - self.lower[i]))

    cdef void rebound(self, Py_ssize_t i, double lower, double upper) noexcept nogil:
        """Change the bounds of a row that is in A."""
        cdef double before = at_bound(self, i)
        self.lower[i], self.upper[i] = lower, upper
        self.accumulate(i, at_bound(self, i) - before)

    cdef void update_alpha(self) noexcept nogil:
        memset(self.theta, 0, self.head * sizeof(double))
        vec_exchange(self.inverse, self.width, self.d, self.theta, self.theta, self.h, self.alpha,
                     self.norm)

    cdef void take_sides(self, Py_ssize_t start, Py_ssize_t stop, double tolerance) noexcept nogil:
        """Put rows on the side that their residuals say, and perturb them. Ties stay put."""
        cdef Py_ssize_t i
        cdef double noise
        self.violation(self.beta, start, stop)
        for i in range(start, stop):
            if self.side[i] * self.rate[i] < -tolerance:
                self.flip(i)
            noise = <long long>(scramble(i + self.pivots + 1) >> 11) * (PERTURBATION / 2.0 ** 53)
            self.gap[i] = self.side[i] * (fabs(self.rate[i]) + noise)

    cdef double violation(self, const double* beta, Py_ssize_t start,
                          Py_ssize_t stop) noexcept nogil:
        """The worst true residual on the wrong side of zero. Leaves the residuals in `rate`."""
        return vec_violation(self.A + start * self.width, self.width, self.d, stop - start, beta,
                             self.b + start, self.side + start, self.rate + start)

    cdef bint certified(self, double tolerance) noexcept nogil:
        """Whether beta and alpha are complementary on the rows in play, with no duality gap."""
        cdef double gap = vec_dot(self.d, self.h, self.beta), size = sqrt(self.mass)
        cdef int k
        if self.violation(self.beta, self.first, self.m) > tolerance:
            return False
        for k in range(self.d):
            if self.basis[k] >= self.first and fabs(self.rate[self.basis[k]]) > tolerance:
                return False
            gap += self.alpha[k] * self.b[self.basis[k]]
            size += fabs(self.alpha[k])
        return fabs(gap) <= 10 * tolerance * size

    cdef int invert(self) except -1 nogil:
        """Compute the inverse, beta and alpha afresh: Gauss-Jordan with partial pivoting."""
        cdef int d = self.d, j, k, best, _round
        cdef int* waiting = self.passed
        memset(self.inverse, 0, self.head * self.width * sizeof(double))
        for k in range(d):
            row_of(self.inverse, self.width, k)[k * LANES] = 1
            waiting[k], self.basis[k] = self.basis[k], -1
        for j in range(d):
            self.express(waiting[j])
            best = -1
            for k in range(d):
                if self.basis[k] < 0 and (best < 0 or fabs(self.theta[k]) > fabs(self.theta[best])):
                    best = k
            if not fabs(self.theta[best]) > 0:
                self.fail("the basis became singular")
            self.read_edge(best)
            self.exchange(best, waiting[j])
            self.spend(3.0 * d * d)
        memset(self.beta, 0, d * sizeof(double))
        for _round in range(3):
            refine(self)
        self.age = 0
        return 0

    cdef int iterate(self) except -1 nogil:
        """Pivot until the rows in play are optimal. Returns an Outcome."""
        self.update_alpha()
        return self.advance(1000 + 200 * self.d + self.m)

    cdef int advance(self, Py_ssize_t pivots) except -1 nogil:
        """Make at most so many pivots, from alphas that are up to date. Returns an Outcome."""
        cdef Py_ssize_t _attempt
        cdef int k
        for _attempt in range(pivots):
            k = steepest_edge(self)
            if k < 0:
                return OPTIMAL
            if not pivot(self, k):
                return UNBOUNDED
            if self.age > PIVOTS_PER_INVERSE + 4 * self.d:
                self.invert()
            self.spend((self.m + 4.0 * self.d) * (self.d + 20))
        return STALLED


cdef inline int steepest_edge(Simplex lp) noexcept nogil:
    """The basic row whose release lowers the objective fastest, or -1 at an optimum."""
    cdef double best = 0, excess, score
    cdef int k, chosen = -1
    for k in range(lp.d):
        excess = max(lp.alpha[k] - lp.upper[lp.basis[k]], lp.lower[lp.basis[k]] - lp.alpha[k])
        score = excess * fabs(excess) / lp.norm[k]
        if score > best and excess > Simplex.dual_tolerance(lp, k):
            chosen, best = k, score
    return chosen if chosen >= 0 else faint_edge(lp)


cdef inline bint is_free(Simplex lp, int k) noexcept nogil:
    """Whether basic row k is an unpenalised unit row. One that stays marks a collinear column."""
    return lp.basis[k] < lp.head and lp.lower[lp.basis[k]] == lp.upper[lp.basis[k]]


cdef int faint_edge(Simplex lp) noexcept nogil:
    """A free row with next to no pull, whose column is nonetheless not collinear; or -1."""
    cdef double least[LANES]
    cdef Py_ssize_t i
    cdef int k
    for k in range(lp.d):
        if is_free(lp, k) and lp.alpha[k] ** 2 > (10 * OWN_ROUNDING) ** 2 * lp.mass * lp.norm[k]:
            lp.read_edge(k)
            lp.find_ratios(lp.edge, 0, least)
            for i in range(lp.head, lp.m):
                if lp.side[i] * lp.rate[i] * lp.alpha[k] < -30 * COLLINEAR * fabs(lp.alpha[k]):
                    return k
    return -1


cdef bint pivot(Simplex lp, int k) noexcept nogil:
    """Release basic row k. Returns False, with nothing changed, if no row ends the edge."""
    cdef Py_ssize_t leaving = lp.basis[k], first = lp.first, entering, count, i
    cdef double side = 1 if lp.alpha[k] > lp.upper[leaving] else -1, length = sqrt(lp.norm[k])
    cdef double bound = lp.upper[leaving] if side > 0 else lp.lower[leaving], step
    cdef double least[LANES]
    cdef double* direction = lp.entering

    lp.read_edge(k)
    for i in range(lp.d):
        direction[i] = -side * lp.edge[i]
    lp.find_ratios(direction, ZERO_RATE * length, least)
    count = long_step(lp, fabs(lp.alpha[k] - bound) - Simplex.dual_tolerance(lp, k), least, &step)
    if count < 0:
        return False

    entering = lp.passed[count]
    for i in range(count):
        Simplex.flip(lp, lp.passed[i])
    vec_add(lp.m - first, -step, lp.rate + first, lp.gap + first)
    lp.accumulate(entering, -at_bound(lp, entering))
    lp.accumulate(leaving, bound)
    lp.side[entering] = 0
    lp.gap[leaving] = side * step
    # A data row that was left out has no side: it must constrain nothing.
    lp.side[leaving] = side if leaving < lp.head or lp.upper[leaving] > lp.lower[leaving] else 0

    lp.express(entering)
    step = lp.b[entering] - vec_dot(lp.d, lp.entering, lp.beta)
    lp.age += PIVOTS_PER_INVERSE + 5 * lp.d if fabs(lp.theta[k]) < RISKY_PIVOT * length else 1
    lp.pivots += 1
    lp.exchange(k, entering)
    for i in range(lp.d):
        lp.beta[i] += step * lp.edge[i]
    return True


cdef void refine(Simplex lp) noexcept nogil:
    """Correct beta by what the basic rows' residuals still hold."""
    cdef int k
    memset(lp.theta, 0, lp.head * sizeof(double))
    for k in range(lp.d):
        lp.read(lp.basis[k], lp.entering)
        lp.theta[k] = lp.b[lp.basis[k]] - vec_dot(lp.d, lp.entering, lp.beta)
    vec_combine(lp.inverse, lp.width, lp.d, lp.d, lp.theta, lp.edge)
    vec_add(lp.d, 1, lp.edge, lp.beta)


cdef inline double resistance(Simplex lp, Py_ssize_t i) noexcept nogil:
    """How much of the edge's slope is lost by passing row i."""
    return (lp.upper[i] - lp.lower[i]) * fabs(lp.rate[i])


cdef inline Py_ssize_t long_step(Simplex lp, double slope, double* least,
                                 double* step) noexcept nogil:
    """Pass rows in order of ratio until the slope is used up.

    Returns how many were passed, or -1 if the edge never ends. They are listed in `passed`,
    followed by the row that ends it.
    """
    cdef double* ratio = lp.ratio
    cdef double left = slope, best, following
    cdef Py_ssize_t count, i, row = 0, lane
    for count in range(SINGLE_STEPS):
        lane, best = 0, least[0]
        for i in range(1, LANES):
            lane = i if least[i] < best else lane
            best = min(least[i], best)
        if best == INFINITY:
            return -1
        i = lp.first + lane
        while i < lp.m:
            row = i if ratio[i] == best else row
            i += LANES
        lp.passed[count], step[0] = <int>row, best
        left -= resistance(lp, row)
        if left <= 0:
            return count
        ratio[row] = following = INFINITY
        i = lp.first + lane
        while i < lp.m:
            following = min(ratio[i], following)
            i += LANES
        least[lane] = following
    return bulk_step(lp, left, 1.5 * step[0] * slope / (slope - left), step)


cdef Py_ssize_t bulk_step(Simplex lp, double slope, double limit, double* step) noexcept nogil:
    """Finish a long step without sorting. `limit` is a guess at its length."""
    cdef double* ratio = lp.ratio
    cdef int* rows = lp.passed
    cdef Py_ssize_t start = SINGLE_STEPS, stop, i, attempt
    cdef double total
    for attempt in range(3):
        if attempt == 2 or not limit < DBL_MAX:
            limit = DBL_MAX
        stop, total = start, 0
        for i in range(lp.first, lp.m):
            rows[stop] = <int>i
            stop += ratio[i] <= limit
        for i in range(start, stop):
            total += resistance(lp, rows[i])
        if total >= slope:
            start = weighted_select(lp, start, stop, slope)
            step[0] = ratio[rows[start]]
            return start
        for i in range(start, stop):
            ratio[rows[i]] = INFINITY
        start, slope, limit = stop, slope - total, 4 * limit
    return -1


cdef Py_ssize_t weighted_select(Simplex lp, Py_ssize_t start, Py_ssize_t stop,
                                double slope) noexcept nogil:
    """Partition passed[start:stop] by ratio about the row at which the slope runs out."""
    cdef int* rows = lp.passed
    cdef Py_ssize_t split, i
    cdef double middle, total
    cdef int row
    cdef bint below
    while stop - start > 1:
        i = start + (stop - start) // 2
        rows[i], rows[stop - 1] = rows[stop - 1], rows[i]
        middle, split, total = lp.ratio[rows[stop - 1]], start, 0
        for i in range(start, stop - 1):
            row = rows[i]
            # Equal ratios go to alternate sides, so that many ties cost no more than none.
            below = (lp.ratio[row] < middle) | ((lp.ratio[row] == middle) & <int>(i & 1))
            rows[i], rows[split] = rows[split], row
            split += below
            total += below * resistance(lp, row)
        rows[split], rows[stop - 1] = rows[stop - 1], rows[split]
        if total >= slope and split > start:
            stop = split
            continue
        slope -= total + resistance(lp, rows[split])
        if slope <= 0 or split == stop - 1:
            return split
        start = split + 1
    return start
