"""Why small residuals may prove nothing. They are shares of the terms, and large terms can cancel.

Move a classifier's points 10⁴ from the origin, and w·x and b are both 10⁴ times the margin. An error as wide as the
margin is then a residual of 10⁻⁴. The objective does not grow with the terms, so errors are held against it too.
"""

from collections.abc import Iterator

import numpy as np

from svmqp.duality.lagrangian import Lagrangian
from svmqp.duality.stationarity import Step
from svmqp.duality.yardsticks import Yardsticks
from svmqp.optimality.report import Finding

LEEWAY = 10  # the objective gathers the errors of many entries


def doubts(lagrangian: Lagrangian, scale: Yardsticks, step: Step, violation: float, tol: float) -> Iterator[Finding]:
    """For an answer whose worst residual, `violation`, is within the tolerance."""
    works = [entries for x, entries in scale.work.items() if x not in scale.vanishing]
    work, constant = sum(entries.sum() for entries in works) or np.inf, lagrangian.objective.constant[0]
    primal, dual = lagrangian.objective.value[0], lagrangian.value - step.decrease
    # An optimum of 0, as in an exact fit, is no yardstick, and the terms are all there is.
    zero = abs(dual - constant) <= tol**2 * work
    gap = max(abs(primal - dual), _price_of_violations(lagrangian, scale))
    allowed = 100 * tol * work if zero else min(100 * tol * work, LEEWAY * tol * scale.objective + tol**2 * work)
    if not (np.isfinite(primal) and gap <= allowed):
        yield Finding("gap", f"Each residual is small beside its terms, but the objective may be off by {gap:.2g}.")
    elif not zero:
        stake = scale.objective + lagrangian.size_at_zero
        yield from cancellation(max(entries.max() for entries in works) / (stake or work), violation, tol)


def cancellation(ratio: float, violation: float, tol: float) -> Iterator[Finding]:
    """Where terms are `ratio` times what is left when they cancel, residuals must be that much smaller."""
    if violation * ratio > LEEWAY * tol:
        yield Finding(
            "cancellation",
            f"Terms {ratio:.1g} times the size of their sum cancel, so a residual of {violation:.1g} is too large to "
            "confirm the answer. Centre the data, or solve more accurately.",
        )


def _price_of_violations(lagrangian: Lagrangian, scale: Yardsticks) -> float:
    """What the worst violation would cost at a typical multiplier. Its own may wrongly be 0."""
    prices = [
        c.outside(c.values, [1 / multiplier for multiplier in scale.of_multipliers(c)]).max()
        for c in lagrangian.conditions
        if len(c.maps) == 1
    ]
    return float(np.nan_to_num(prices).max(initial=0))
