"""A feasible point of the dual that is improved one block at a time."""

import numpy as np

from svmqp.arrays import ROUNDING, Array
from svmqp.optimality.standard_form import StandardForm
from svmqp.solving.block import Block, feasible, pressure


class Iterate:
    def __init__(self, form: StandardForm, u: Array) -> None:
        self.form = form
        self.place(u)

    def place(self, u: Array) -> None:
        """Go to the feasible point next to u, and compute its products afresh."""
        form = self.form
        self.u = feasible(u, form.lower, form.upper, form.group, form.totals)
        self.product = form.gram.times(form.beta(self.u))
        if self.product.w is not None:  # from here on w is held apart from β, and judged by its own digits
            self.product = form.gram.times(form.beta(self.u), self.product.w)

    def move(self, chosen: Array, block: Block, step: Array) -> None:
        form, u = self.form, self.u.copy()
        on_bounds = [step <= block.lower, step >= block.upper]
        u[chosen] = np.select(on_bounds, [form.lower[chosen], form.upper[chosen]], u[chosen] + step)
        w = self.product.w
        if w is None or abs(step).max() > 1e-3 * abs(u).max():
            self.place(u)
        else:  # a step too small to change large multipliers can still correct w
            self.u = np.clip(u, form.lower, form.upper)
            self.product = form.gram.times(form.beta(self.u), w + form.gram.points[form.point[chosen]].T @ step)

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
        """The free variables, and the worst `count` violators, shared between the directions and the groups."""
        chosen, groups = self.free, np.unique(self.form.group)
        for g in groups:
            for direction in (1, -1):
                waiting = np.flatnonzero((direction * push > 0) & (self.form.group == g) & ~chosen)
                chosen[waiting[np.argsort(-abs(push[waiting]))[: count // 2 // len(groups)]]] = True
        return np.flatnonzero(chosen)

    def block(self, chosen: Array) -> Block:
        form, u = self.form, self.u[chosen]
        H = form.gram.block(form.point[chosen], form.point[chosen])
        H[np.diag_indices_from(H)] += form.diagonal[chosen]
        lower, upper = form.lower[chosen] - u, form.upper[chosen] - u
        return Block(H, self.asked[chosen], lower, upper, form.group[chosen], self.rounding[chosen])
