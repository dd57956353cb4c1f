"""Turn a backend's approximate answer into one whose zeros are zeros."""

import time

import numpy as np

from svmqp.arrays import Array
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.standard_form import StandardForm
from svmqp.solving.active_set import active_set
from svmqp.solving.iterate import Iterate

ROUNDS = 12


def snapped(answer: Candidate) -> Array:
    """The multipliers, with those that are nearly at a bound and pushed towards it put on it."""
    form, u = answer.form, answer.u
    push = answer.error - form.diagonal * u
    stride = np.maximum(
        abs(push) / (answer.extent + form.diagonal + 1e-200),
        np.clip(abs(push) / answer.unit, 1e-9, 1e-4) * abs(u).max(),
    )
    return np.select([(push < 0) & (u - form.lower < stride), (push > 0) & (form.upper - u < stride)],
                     [form.lower, form.upper], u)  # fmt: skip


def polish(form: StandardForm, u: Array, deadline: float = np.inf, rounds: int = ROUNDS) -> Iterate:
    """Solve the KKT equations on the free variables, and correct the guess of which those are."""
    iterate = Iterate(form, u)
    settle(iterate, deadline, rounds)
    for _ in range(3):
        if not tidy(iterate):
            break
        settle(iterate, deadline, rounds)
    return iterate


def settle(iterate: Iterate, deadline: float, rounds: int) -> None:
    for _ in range(rounds):
        push = iterate.violations()
        if not push.any() or time.perf_counter() > deadline:
            return
        chosen = iterate.choose(push, 500)
        block = iterate.block(chosen)
        step = active_set(block, deadline=deadline)
        if not step.any() or not abs(step).max() < 1e100:
            return
        iterate.move(chosen, block, step)


def tidy(iterate: Iterate) -> bool:
    """A point on the margin may have α = 0, and the equations then give 1e-17. Say whether any such was found."""
    form, u = iterate.form, iterate.u
    nearest = np.where(u - form.lower < form.upper - u, form.lower, form.upper)
    tiny = iterate.free & (abs(u - nearest) < 1e-9 * abs(u).max())
    if tiny.any():
        iterate.place(np.where(tiny, nearest, u))
    return bool(tiny.any())
