"""A few of the dual's variables, with the others held fixed."""

from dataclasses import dataclass

import numpy as np

from svmqp.arrays import ROUNDING, Array, Matrix
from svmqp.optimality.bias import by_variable, middles, offset_intervals


@dataclass(frozen=True)
class Block:
    """Minimize ½sᵀHs − askedᵀs over steps lower ≤ s ≤ upper that sum to 0 in each group."""

    H: Matrix  # an array, or anything that multiplies like one
    asked: Array
    lower: Array
    upper: Array
    group: Array
    rounding: Array  # of `asked`

    def gain(self, step: Array) -> float:
        return float(step @ (self.asked - self.H @ step / 2))


def pressure(asked: Array, can_rise: Array, can_fall: Array, group: Array) -> Array:
    """How hard the gradient pushes each variable up (+) or down (−), where its bounds let it go. 0 is optimal."""
    push = asked - offsets_asked(asked, can_rise, can_fall, group)
    return np.where(np.where(push > 0, can_rise, can_fall), push, 0.0)


def offsets_asked(asked: Array, can_rise: Array, can_fall: Array, group: Array) -> Array:
    """For each variable, the best guess so far at its group's offset."""
    offsets = middles(offset_intervals(asked, can_rise, can_fall, group))
    for g in range(len(offsets)):
        free = asked[can_rise & can_fall & (group == g)]
        if free.size:  # these would all ask for the same b, if they were solved for
            offsets[g] = np.partition(free, free.size // 2)[free.size // 2]
    return by_variable(offsets, group)


def feasible(u: Array, lower: Array, upper: Array, group: Array, totals: tuple[float, ...]) -> Array:
    """u inside its bounds, with each group's shortfall shared out: among the free variables, if they have room."""
    u = np.clip(u, lower, upper)
    for g, total in enumerate(totals):
        members = group == g
        for sharing in (members & (lower < u) & (u < upper), members):
            shortfall = total - u[members].sum()
            if abs(shortfall) <= ROUNDING * abs(u[members]).sum():
                break
            room = np.minimum((upper - u if shortfall > 0 else u - lower)[sharing], abs(shortfall))
            if sharing is members:  # as few as possible of the others leave their bounds
                room = np.clip(abs(shortfall) - (room.cumsum() - room), 0, room)
                u[sharing] += np.sign(shortfall) * room
            else:
                u[sharing] += shortfall * room / max(room.sum(), abs(shortfall))
    return np.clip(u, lower, upper)
