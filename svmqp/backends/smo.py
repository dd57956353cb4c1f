"""Sequential minimal optimization, with the second-order choice of pairs of Fan, Chen and Lin (2005).

Minimize ½sᵀHs − askedᵀs over lower ≤ s ≤ upper, keeping the sum of s in each group. `asked` is kept up to date as
minus the gradient: it is the b that each variable would need in order to stay where it is. If one variable can fall and
another can rise and asks for more, no b suits both, and moving the two against each other gains something.
"""

import numpy as np
from numba import njit

from svmqp.arrays import Array
from svmqp.optimality.standard_form import StandardForm

FLAT = 1e-12  # stands in for a curvature that is 0 or negative, relative to the largest


def takes(form: StandardForm) -> bool:
    return True


@njit(cache=True, nogil=True)
def solve_block(
    H: Array, asked: Array, lower: Array, upper: Array, group: Array, tol: float, limit: int
) -> tuple[Array, int]:
    """The step, and the number of iterations. It ends when no pair disagrees by more than tol, or at the limit."""
    step, asked, diagonal = np.zeros(len(asked)), asked.copy(), np.diag(H).copy()
    flat = FLAT * np.abs(diagonal).max() + 1e-100
    for iteration in range(limit):
        if group[0] < 0:  # with no equality to keep, a variable can move alone
            i = worst_single(diagonal, asked, step, lower, upper, tol, flat)
            if i < 0:
                return step, iteration
            move(H, asked, step, i, min(max(step[i] + asked[i] / max(diagonal[i], flat), lower[i]), upper[i]))
            continue
        i, j = worst_pair(H, diagonal, asked, step, lower, upper, group, tol, flat)
        if j < 0:
            return step, iteration
        # Along the line on which i falls and j rises, the objective is a parabola. Go to its bottom, or to a bound.
        curvature = max(diagonal[i] + diagonal[j] - 2 * H[i, j], flat)
        room_i, room_j = step[i] - lower[i], upper[j] - step[j]
        distance = min((asked[j] - asked[i]) / curvature, room_i, room_j)
        move(H, asked, step, i, lower[i] if distance == room_i else step[i] - distance)
        move(H, asked, step, j, upper[j] if distance == room_j else step[j] + distance)
    return step, limit


@njit(cache=True, nogil=True)
def worst_pair(
    H: Array,
    diagonal: Array,
    asked: Array,
    step: Array,
    lower: Array,
    upper: Array,
    group: Array,
    tol: float,
    flat: float,
) -> tuple[int, int]:
    """i asks least of those that can fall. j is the partner with which it gains most. j is −1 if none is left."""
    best, pair = 0.0, (-1, -1)
    for g in range(2 if group.any() else 1):
        i, least = -1, np.inf
        for k in range(len(asked)):
            if asked[k] <= least and step[k] > lower[k] and group[k] == g:
                i, least = k, asked[k]
        j, gain, widest = -1, 0.0, 0.0
        for k in range(len(asked) if i >= 0 else 0):
            disagreement = max(asked[k] - least, 0.0) * (step[k] < upper[k]) * (group[k] == g)
            widest = max(widest, disagreement)
            curvature = max(diagonal[i] + diagonal[k] - 2 * H[i, k], flat)
            if disagreement**2 > gain * curvature:
                j, gain = k, disagreement**2 / curvature
        if widest > tol and gain > best:
            best, pair = gain, (i, j)
    return pair


@njit(cache=True, nogil=True)
def worst_single(
    diagonal: Array, asked: Array, step: Array, lower: Array, upper: Array, tol: float, flat: float
) -> int:
    i, gain = -1, 0.0
    for k in range(len(asked)):
        can_move = (asked[k] > tol and step[k] < upper[k]) or (asked[k] < -tol and step[k] > lower[k])
        if can_move and asked[k] ** 2 > gain * max(diagonal[k], flat):
            i, gain = k, asked[k] ** 2 / max(diagonal[k], flat)
    return i


@njit(cache=True, nogil=True)
def move(H: Array, asked: Array, step: Array, i: int, value: float) -> None:
    change, step[i] = value - step[i], value
    for k in range(len(asked)):
        asked[k] -= change * H[i, k]
