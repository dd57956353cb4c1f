"""An answer laid against its problem: what follows from the multipliers, before any verdict."""

from functools import cached_property

import numpy as np

from svmqp.arrays import ROUNDING, Array
from svmqp.kernels.gram import Product
from svmqp.optimality.bias import best_offsets, by_variable, middles, offset_intervals, with_mean
from svmqp.optimality.standard_form import StandardForm


class Candidate:
    """Signed multipliers u, with w and b where the solver gives them. Without b, it takes the best one.

    `unit` overrides the size of the targets, for solvers whose tolerance is absolute.
    `product` is Kβ where that has been computed already.
    """

    def __init__(
        self,
        form: StandardForm,
        u: Array,
        tol: float,
        *,
        w: Array | None = None,
        b: float | None = None,
        unit: float | None = None,
        product: Product | None = None,
    ) -> None:
        self.form, self.u, self.tol, self.given_b = form, u, tol, b
        self.beta = form.beta(u)
        self.product = product or form.gram.times(self.beta, w)
        self.values = self.product.values[form.point]
        self.asked = form.target - self.values - form.diagonal * u
        self.rounding = self.product.rounding[form.point] + ROUNDING * (abs(form.target) + abs(form.diagonal * u))
        # Distances between points are all that matter when there is a free bias; otherwise lengths matter too.
        lengths = abs(form.gram.diagonal[form.gram.live] - (form.bias == "penalized"))
        self.extent = form.gram.extent if form.totals else max(lengths.max(), form.gram.extent / 4)
        self._set_scales(unit)
        self._set_offsets()
        self.error = form.target - self.values - by_variable(self.offsets, form.group)

    def _set_scales(self, unit: float | None) -> None:
        """What counts as a large error in f (`scale`), in w (`w_scale`) and in a multiplier (`u_scale`)."""
        form = self.form
        largest = min(float(abs(self.u).max()) or np.inf, (form.upper - form.lower).max())
        wanted = form.target - by_variable(middles(self._intervals(min(largest, 1e100))), form.group)
        # The margin, half the targets' range, or for a sphere the size of the data.
        self.unit = unit or float(np.ptp(wanted[form.live]) / 2 + abs(sum(form.totals)) * self.extent)
        if unit is None and not form.target.any():  # the margin is itself a variable, and may come out as 0
            self.unit = max(self.unit, 1e-9 * self.product.size)
        self.unit = self.unit or float(abs(wanted[form.live]).max()) or 1.0
        # With a small C, f hardly moves, and an error that is small beside the margin can be all of w.
        reach = min(self.product.size, self.extent * abs(self.beta).sum())
        self.scale = min(self.unit, (100 if unit else 10) * reach) or self.unit
        radius = np.sqrt(self.extent) or 1.0
        self.w_scale = max(np.sqrt(abs(self.product.norm2 - self.implied_b**2)), self.scale / radius)
        # With a large C, a multiplier that is small beside the others can be all of w.
        self.u_scale = min(largest, self.w_scale / radius)

    def _set_offsets(self) -> None:
        form = self.form
        intervals = self._intervals(self.u_scale)
        if form.radial:
            intervals[:, 0] = np.maximum(intervals[:, 0], -self.product.norm2 / 2)  # R² ≥ 0
        self.offsets = middles(intervals)
        if (intervals[:, 0] - intervals[:, 1] > 2 * (self.tol * self.scale + 2 * self.rounding.max())).any():
            self.offsets = best_offsets(form, self.values)  # no b fits these multipliers, so let w alone decide
        touching = abs(self.asked - by_variable(self.offsets, form.group)) <= self.tol * self.unit + self.rounding
        self.rounding += self.rounding[touching & form.live].max(initial=0) * bool(form.totals)  # b has theirs
        single = intervals[:, 1] - intervals[:, 0] <= 2 * self.rounding[form.live].min()
        self.intervals = np.where(single[:, None], self.offsets[:, None], intervals)
        if self.given_b is not None and form.totals:
            self.offsets = with_mean(self.intervals, (self.given_b - self._stated(0)) / form.factor)
            self.rounding += self.b_rounding

    def u_scales(self, size: float) -> Array:
        """No multiplier is measured against more than the width of its own box."""
        return np.where(self.form.live, np.minimum(size, self.form.upper - self.form.lower), size)

    def _intervals(self, size: float) -> Array:
        """A multiplier within the tolerance of a bound is taken to be on it."""
        form, least = self.form, min(self.tol, 0.4) * self.u_scales(size) + ROUNDING * abs(self.u)
        can_rise, can_fall = form.upper - self.u > least, self.u - form.lower > least
        return offset_intervals(self.asked, can_rise & form.live, can_fall & form.live, form.group)

    def _stated(self, offset: float) -> float:
        return self.form.stated_b(offset, self.product.w)

    @property
    def b_rounding(self) -> float:
        """Far from the origin b is a difference of large numbers, and inherits the rounding of w."""
        origin = self.form.gram.origin
        lever = 0.0 if origin is None else float(np.linalg.norm(origin))
        return ROUNDING * abs(self.given_b or 0) + lever * self.product.w_rounding

    @property
    def implied_b(self) -> float:
        """The b of a problem that has no equality: Σβ if it is penalized, else 0."""
        if self.form.bias != "penalized":
            return 0.0
        return float(self.beta.sum() if self.product.w is None else self.product.w[-1])

    @property
    def b(self) -> float:
        return self._stated(self.offsets.mean()) if self.form.totals else self.implied_b

    @property
    def b_interval(self) -> tuple[float, float]:
        low, high = map(self._stated, self.intervals.mean(axis=0)) if self.form.totals else (self.implied_b,) * 2
        return float(low), float(high)

    @property
    def decision(self) -> Array:
        """The decision function on the training points."""
        form = self.form
        f = form.factor * (self.product.values + (self.offsets.mean() if form.totals else 0))
        return f - form.gram.diagonal if form.radial else f

    @property
    def norm2(self) -> float:
        """‖w‖², without a penalized bias's share, and 0 where it is only rounding."""
        w, origin = self.product.w, self.form.gram.origin
        if w is not None and origin is not None:
            w = w[: len(origin)] + sum(self.form.totals) * origin
            return float(w @ w) if w @ w > self.product.w_rounding**2 else 0.0
        norm2 = self.product.norm2 - self.implied_b**2
        return float(norm2) if norm2 > abs(self.beta) @ self.product.rounding else 0.0

    @cached_property
    def clear_error(self) -> Array:
        """The error, with what may be rounding set to 0. A large C would otherwise magnify it."""
        return np.where(abs(self.error) > self.rounding, self.error, 0.0)

    @property
    def slack(self) -> Array:
        form = self.form
        idle = ~form.live & (form.sign * self.error > 0)  # a point of weight 0 has a slack too, at no cost
        return form.factor * form.beta(abs(self.clear_error) * ((form.response(self.clear_error) != 0) | idle))

    @cached_property
    def objectives(self) -> tuple[float, float]:
        """The primal's and the dual's. Where they are feasible, the optimum lies between them."""
        form, norm2 = self.form, self.product.norm2
        dual = form.target @ self.u - (norm2 + form.diagonal @ self.u**2) / 2
        if self.product.drift > self.product.w_rounding:  # the dual knows only β
            dual += (norm2 - form.gram.times(self.beta).norm2) / 2
        offsets = float(self.offsets @ np.array(form.totals, dtype=float))
        primal = norm2 / 2 + form.loss(self.clear_error) + offsets
        if np.isinf(primal):  # a hard margin is violated: lengthen w until it is not, if that can be done
            least = ((form.target - self.error) / form.target)[form.live].min()
            primal = norm2 / 2 / least**2 if least > 0 else np.inf
        if max(abs(primal), abs(dual)) <= self.objective_rounding:
            primal = dual = 0.0
        return form.factor * float(primal), form.factor * float(dual)

    @property
    def objective_rounding(self) -> float:
        in_w = self.product.w_rounding
        # With no targets to hold it up, the optimum can be 0, and w is then all rounding.
        rounding = self.rounding + ROUNDING * self.product.size * (not self.form.target.any())
        return float(abs(self.u) @ rounding + (np.sqrt(abs(self.product.norm2)) + in_w) * in_w)
