"""Multipliers for an answer that came without any. If w is optimal they exist, and the checker then confirms them."""

from dataclasses import replace

import numpy as np

from svmqp.arrays import ROUNDING, Array
from svmqp.optimality.bias import best_offset, best_offsets, by_variable, with_mean
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.standard_form import StandardForm
from svmqp.solving.polish import polish


def explain_w(form: StandardForm, w: Array, b: float | None, tol: float, unit: float | None = None) -> Candidate:
    """Among the multipliers that each point's position allows, those whose Σβx comes nearest to w."""
    measured = form.measured_w(w, b if b is not None else _penalized_b(form, w))
    values = (form.gram.points @ measured)[form.point]
    offsets = best_offsets(form, values)
    if b is not None and form.totals:
        offsets = with_mean(np.column_stack([offsets, offsets]), (b - form.stated_b(0, measured)) / form.factor)
    error = form.target - values - by_variable(offsets, form.group)

    # How near to its boundary a point must be to count as on it depends on the multipliers, so look twice.
    play = tol * (
        unit or np.ptp(form.target - by_variable(offsets, form.group)) / 2 + abs(sum(form.totals)) * form.gram.extent
    )
    for _ in range(2):
        play = 0.999 * play + ROUNDING * (abs(values) + abs(form.target))
        least, most = form.response(error - play), form.response(error + play)
        least, most = np.where(least == np.inf, form.lower, least), np.where(most == -np.inf, form.upper, most)
        nearest = replace(form, target=values, lower=least, upper=most, diagonal=0 * form.diagonal)
        u = polish(nearest, np.zeros(len(error)), rounds=len(error)).u
        answer = Candidate(form, u, tol, w=measured, b=b, unit=unit)
        if tol * answer.scale >= np.min(play):
            break
        play = tol * answer.scale
    return answer


def _penalized_b(form: StandardForm, w: Array) -> float:
    if form.bias != "penalized":
        return 0.0
    return best_offset(form, form.target - (form.data.X @ w)[form.point], form.live, 0, stiffness=1)
