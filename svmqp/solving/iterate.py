"""A feasible point of the dual that is improved one block at a time."""

from typing import Any

import numpy as np

from svmqp.arrays import ROUNDING, Array
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.standard_form import StandardForm
from svmqp.solving.block import Block, feasible, offsets_asked, pressure

MOST_FREE = 4000  # a block of them takes 128 MB, and a Newton step a few times that


class Iterate:
    def __init__(self, form: StandardForm, u: Array) -> None:
        self.form, self._random = form, np.random.default_rng(0)
        self.place(u)

    def place(self, u: Array) -> None:
        """Go to the feasible point next to u, and compute its products afresh."""
        form = self.form
        self.u = feasible(u, form.lower, form.upper, form.group, form.totals)
        self.product, self._fresh = form.gram.times(form.beta(self.u)), True
        if self.product.w is not None:  # from here on w is held apart from β, and judged by its own digits
            self.product = form.gram.times(form.beta(self.u), self.product.w)

    def refresh(self) -> None:
        if not self._fresh:
            self.product, self._fresh = self.form.gram.times(self.form.beta(self.u), self.product.w), True

    def move(self, chosen: Array, block: Block, step: Array) -> None:
        form, u, change = self.form, self.u.copy(), np.zeros(len(self.u))
        on_bounds = [step <= block.lower, step >= block.upper]
        u[chosen] = np.select(on_bounds, [form.lower[chosen], form.upper[chosen]], u[chosen] + step)
        u, change[chosen] = feasible(u, form.lower, form.upper, form.group, form.totals), step
        old, self.u, self._fresh = form.beta(self.u), u, False
        self.product = form.gram.updated(self.product, old, form.beta(u), form.beta(change), form.beta(self.free) > 0)

    def candidate(self, tol: float) -> Candidate:
        return Candidate(self.form, self.u, tol, product=self.product)

    @property
    def asked(self) -> Array:
        return self.form.target - self.product.values[self.form.point] - self.form.diagonal * self.u

    @property
    def rounding(self) -> Array:
        form = self.form
        return self.product.rounding[form.point] + ROUNDING * (abs(form.target) + abs(form.diagonal * self.u))

    @property
    def free(self) -> Array:
        return (self.form.lower < self.u) & (self.u < self.form.upper)

    def violations(self) -> Array:
        """The pressure on each variable, where it is more than rounding."""
        form, rounding = self.form, self.rounding
        push = pressure(self.asked, self.u < form.upper, self.u > form.lower, form.group)
        return np.where(abs(push) > (rounding + rounding[self.free].max(initial=0)) / 2, push, 0.0)

    def choose(self, push: Array, count: int) -> Array:
        """The free variables, `count` violators, and as many of the variables that are nearest to being free.

        Without those last, nothing in the block resists the violators, and f swings from side to side.
        """
        form, chosen = self.form, self.free
        if len(push) <= count:
            return np.flatnonzero(form.live)
        offsets = offsets_asked(self.asked, self.u < form.upper, self.u > form.lower, form.group)
        if np.count_nonzero(chosen) > MOST_FREE:  # they are then violators like any others
            chosen, count = np.zeros_like(chosen), MOST_FREE // 2
        else:
            waiting = int(np.count_nonzero(push[~chosen]))
            chosen[_largest(-abs(self.asked - offsets), form.live & ~chosen, min(count, 2 * waiting))] = True
        # The very worst violators tend to be neighbours, of which one would do. Chance spreads the choice.
        priority, groups = abs(push) * self._random.random(len(push)) ** 2, range(len(form.totals)) or [-1]
        for g in groups:
            for direction in (1, -1):
                pushed = (direction * push > 0) & (form.group == g) & ~chosen
                chosen[_largest(priority, pushed, count // 2 // len(groups))] = True
        return np.concatenate([np.flatnonzero(chosen & self.free), np.flatnonzero(chosen & ~self.free)])

    def block(self, chosen: Array, H: Any = None) -> Block:
        form, u = self.form, self.u[chosen]
        if H is None:
            H = form.gram.square(form.point[chosen])
            H[np.diag_indices_from(H)] += form.diagonal[chosen]
        lower, upper = form.lower[chosen] - u, form.upper[chosen] - u
        return Block(H, self.asked[chosen], lower, upper, form.group[chosen], self.rounding[chosen])


def _largest(values: Array, among: Array, count: int) -> Array:
    places = np.flatnonzero(among)
    return places if len(places) <= count else places[np.argpartition(-values[places], count)[:count]]
