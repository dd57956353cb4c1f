"""The bias is an interval.

Each variable has one offset at which its gradient vanishes, which is what it *asks* for. A variable that could still
rise needs b at or above that, and one that could fall needs b at or below it. At an optimum all can be satisfied.
"""

from bisect import bisect_left

import numpy as np

from svmqp.arrays import Array
from svmqp.optimality.standard_form import StandardForm


def offset_intervals(asked: Array, can_rise: Array, can_fall: Array, group: Array) -> Array:
    """One row (low, high) a group. Away from an optimum low > high, and the difference is LIBSVM's violation."""
    members = [group == g for g in range(group.max() + 1)]
    ends = [(asked[m & can_rise].max(initial=-np.inf), asked[m & can_fall].min(initial=np.inf)) for m in members]
    return np.array(ends).reshape(-1, 2)


def middles(intervals: Array) -> Array:
    """The offset that does least harm: the middle, or the only finite end."""
    finite = np.isfinite(intervals)
    return np.where(finite, intervals, 0).sum(axis=1) / np.maximum(finite.sum(axis=1), 1)


def by_variable(offsets: Array, group: Array) -> Array:
    return np.append(offsets, 0.0)[group]


def with_mean(intervals: Array, mean: float) -> Array:
    """The offsets nearest their intervals whose mean is someone else's b."""
    offsets = middles(intervals)
    room = np.clip(intervals[:, 1] - intervals[:, 0], 1e-100, 1e100)
    return offsets + (mean - offsets.mean()) * (room / room.mean())


def best_offsets(form: StandardForm, values: Array) -> Array:
    """The offsets at which the primal is least, given w·φ(x). They do not depend on the multipliers."""
    return np.array([best_offset(form, form.target - values, form.group == g, t) for g, t in enumerate(form.totals)])


def best_offset(form: StandardForm, wanted: Array, members: Array, total: float, stiffness: float = 0.0) -> float:
    """Where the multipliers that the errors call for sum to total + stiffness·b. That sum is piecewise linear in b."""
    members = members & form.live
    wanted, lower, upper = wanted[members], form.lower[members], form.upper[members]
    far = 2 * abs(wanted).max() + 1
    softness = np.maximum(form.diagonal[members], 1e-14 * far / min((upper - lower).max(), 1e100))

    def shortfall(b: float) -> float:
        return float(total + stiffness * b - np.clip((wanted - b) / softness, lower, upper).sum())

    kinks = np.concatenate([wanted - softness * lower, wanted - softness * upper])
    kinks = np.concatenate([[-far], np.sort(kinks[abs(kinks) < far]), [far]])
    k = bisect_left(kinks, 0.0, key=shortfall)
    if k in (0, len(kinks)):  # every multiplier is needed at its bound
        return float(wanted.max() if k == 0 else wanted.min())
    return float(np.interp(0, [shortfall(kinks[k - 1]), shortfall(kinks[k])], kinks[k - 1 : k + 1]))
