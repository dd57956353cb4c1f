"""The active-set method: guess which variables are at their bounds, and solve linear equations for the others."""

import time

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from svmqp.arrays import ROUNDING, Array
from svmqp.solving.block import Block, feasible, pressure

EFFORT = 2e11  # arithmetic operations after which a block is left as it stands


def active_set(block: Block, step: Array | None = None, deadline: float = np.inf) -> Array:
    """Solve a block to rounding level, from a feasible step. Variables end exactly on their bounds, or off them."""
    search = _Search(block, np.zeros(len(block.asked)) if step is None else step.copy(), deadline)
    magnitudes, idle = abs(block.H), 0
    while idle < 6 and search.has_time():
        can_rise, can_fall = search.step < block.upper, search.step > block.lower
        push = pressure(search.asked, can_rise, can_fall, block.group)
        rounding = block.rounding + ROUNDING * (magnitudes @ abs(search.step))
        violating = abs(push) > (rounding + rounding[can_rise & can_fall].max(initial=0)) / 2
        if not violating.any():
            break
        if idle > 1:  # released all at once, they may block each other: the worst pair of each group cannot
            violating[:] = False
            for g in np.unique(block.group):
                violating[[(push * (block.group == g)).argmax(), (push * (block.group == g)).argmin()]] = True
        search.descend(np.flatnonzero((can_rise & can_fall) | (violating & (push != 0))))
        same = np.array_equal(can_rise, search.step < block.upper) and np.array_equal(
            can_fall, search.step > block.lower
        )
        idle = idle + 1 if same else 0
    return search.step


class _Search:
    def __init__(self, block: Block, step: Array, deadline: float) -> None:
        self.block, self.step, self.deadline = block, step, deadline
        self.asked = block.asked - block.H @ step
        self.solves_left, self.effort_left = 20 * len(step) + 100, EFFORT
        # Gram matrices are singular. Damping picks the nearest of the solutions, and fades as the steps shrink.
        self.damping = 1e-10

    def has_time(self) -> bool:
        return self.solves_left > 0 and self.effort_left > 0 and time.perf_counter() < self.deadline

    def descend(self, moving: Array) -> None:
        """Go towards the minimum over these variables, leaving each at the bound that it meets."""
        block = self.block
        while moving.size and self.has_time():
            self.solves_left, self.effort_left = self.solves_left - 1, self.effort_left - len(moving) ** 3 / 3
            here, lower, upper = self.step[moving], block.lower[moving], block.upper[moving]
            H = block.H[moving].take(moving, axis=1)
            part = Block(H, self.asked[moving], lower, upper, block.group[moving], here)
            direction = newton(part.H, part.asked, part.group, self.damping)
            bound = np.where(direction > 0, upper, lower)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                reach = np.where(direction != 0, (bound - here) / direction, np.inf)
            length = min(1.0, reach.min())
            there = np.where(reach <= length, bound, np.clip(here + length * direction, lower, upper))
            if length < 1 and np.count_nonzero(reach < 1) > 3:  # bending along the bounds may settle many at once
                sums = tuple(here[part.group == g].sum() for g in range(part.group.max() + 1))
                bent = feasible(here + direction, lower, upper, part.group, sums)
                if length > 0 and part.gain(bent - here) > part.gain(there - here):
                    there, reach = bent, np.where((bent == lower) | (bent == upper), 0, np.inf)
            self.step[moving] = there
            self.asked[moving] -= part.H @ (there - here)
            if length == 1:
                break
            moving = moving[reach > length]
        self.asked = block.asked - block.H @ self.step
        self.damping = max(self.damping / 30, ROUNDING)


def newton(H: Array, asked: Array, group: Array, damping: float) -> Array:
    """The step s that minimizes ½sᵀHs − askedᵀs and sums to 0 in each group.

    One variable of each group, its pivot, moves against the others. That eliminates the equality, and b with it.
    """
    size = abs(H.diagonal())
    pivot = np.full(len(asked), -1)
    for g in range(group.max() + 1):
        members = np.flatnonzero(group == g)
        pivot[members] = members[size[members].argmin()] if members.size else -1
    step, others = np.zeros(len(asked)), np.flatnonzero(pivot != np.arange(len(asked)))
    if not others.size:
        return step
    if group.max() >= 0:
        against = pivot[others]
        asked, size = asked[others] - asked[against], size[others] + size[against]
        for axis in (0, 1):
            pivots = H.take(against if np.ptp(against) else against[:1], axis)
            H = H.take(others, axis)
            H -= pivots
    size = np.where(size > 0, size, size.max() or 1e-100)
    while True:
        damped = H.copy()
        damped[np.diag_indices_from(H)] += damping * size
        factor, failed = dpotrf(damped.T, lower=1, overwrite_a=1, clean=0)  # transposed, it is in LAPACK's order
        if not failed:
            break
        if damping > 1e10:
            return step
        damping *= 10
    step[others] = dpotrs(factor, asked, lower=1)[0]
    if group.max() >= 0:
        step -= np.bincount(against, step[others], len(step))
    return step
