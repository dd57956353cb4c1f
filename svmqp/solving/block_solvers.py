"""One block, by the backend that was asked for."""

import cvxpy as cp
import numpy as np

from svmqp.arrays import Array
from svmqp.backends import Backend, Claim, run
from svmqp.solving.block import Block, feasible
from svmqp.solving.settings import Settings

SWEEPS = 100  # SMO iterations for each variable, after which it is taken to be zigzagging


def solve_block(block: Block, solver: Backend, tol: float, unit: float, settings: Settings) -> tuple[Array, Claim]:
    """A feasible step, and what the backend claims of it. Only SMO puts variables exactly on their bounds."""
    if solver.native is None:
        return _through_cvxpy(block, solver, unit, settings)
    limit = SWEEPS * len(block.asked) + 1000
    step, count = solver.code().solve_block(block.H, block.asked, block.lower, block.upper, block.group, tol, limit)
    return step, Claim(solver.name, "optimal" if count < limit else "user_limit", True, iterations=count)


def _through_cvxpy(block: Block, solver: Backend, unit: float, settings: Settings) -> tuple[Array, Claim]:
    curvature, groups = abs(block.H.diagonal()).max() or 1.0, range(block.group.max() + 1)
    size = min(unit / curvature, (block.upper - block.lower).max())  # of a step, so that x is near 1
    x, asked = cp.Variable(len(block.asked)), block.asked.copy()
    members = [block.group == g for g in groups if (block.group == g).any()]
    for inside in members:
        asked[inside] -= np.median(asked[inside])
    H = (block.H + block.H.T) / 2 + 1e-12 * curvature * np.eye(len(asked))
    floors, ceilings = np.flatnonzero(np.isfinite(block.lower)), np.flatnonzero(np.isfinite(block.upper))
    constraints = [inside.astype(float) @ x == 0 for inside in members]
    constraints += [x[floors] >= block.lower[floors] / size] if floors.size else []
    constraints += [x[ceilings] <= block.upper[ceilings] / size] if ceilings.size else []
    objective = cp.quad_form(x, H * (size / unit), assume_PSD=True) / 2 - asked / unit @ x
    problem, tol = cp.Problem(cp.Minimize(objective), constraints), max(settings.tol, 1e-6)
    claim = run(problem, solver, tol=tol, time_limit=settings.remaining(), raw=settings.raw, options=settings.options)
    step = size * x.value if claim.answered else np.zeros(len(asked))
    step = np.select(
        [step - block.lower < 1e-5 * size, block.upper - step < 1e-5 * size], [block.lower, block.upper], step
    )
    step = feasible(step, block.lower, block.upper, block.group, (0.0,) * len(groups))
    return step if block.gain(step) > 0 else 0 * step, claim
