"""The dual, a block at a time: the free multipliers together with the worst violators."""

import time

import numpy as np

from svmqp.arrays import Array
from svmqp.backends import Backend, Claim
from svmqp.kernels.cores import cores
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.standard_form import StandardForm
from svmqp.optimality.witness import refute_separability
from svmqp.solving.active_set import active_set
from svmqp.solving.block_solvers import solve_block
from svmqp.solving.interior_point import LowRank, interior_point
from svmqp.solving.iterate import Iterate
from svmqp.solving.polish import tidy
from svmqp.solving.recorder import Recorder
from svmqp.solving.settings import Settings
from svmqp.solving.whole import Attempt

VIOLATORS = 448  # added to a block
PATIENCE = 8  # rounds without progress after which rounding is taken to have won


def solve_by_blocks(form: StandardForm, solver: Backend, settings: Settings, record: Recorder) -> Attempt:
    with cores(), form.gram.caching():
        return _Run(form, solver, settings, record).finish()


class _Run:
    def __init__(self, form: StandardForm, solver: Backend, settings: Settings, record: Recorder) -> None:
        self.form, self.solver, self.settings, self.record = form, solver, settings, record
        self.iterate = Iterate(form, settings.starting_point(form))
        self.iterations, self.rounds, self.limited = 0, 0, False
        self.claimed = "optimal"  # a cvxpy backend's own word on its last block
        # SMO gets help where it zigzags. A cvxpy backend that was named is left to its own methods.
        self.helped, self.tried_all = solver.native is not None and not settings.raw, False

    def finish(self) -> Attempt:
        """Updates gather rounding, so what looks finished is computed afresh, and taken up again if it is not."""
        for attempt in range(4):
            status = self.improve()
            if self.limited or self.settings.raw or attempt > 1 or not tidy(self.iterate):
                self.iterate.refresh()
            answer = self.iterate.candidate(self.settings.tol)
            if status != "optimal" or self.done(answer, self.iterate.violations()):
                break
        status = self.claimed if status == "optimal" else status
        return Attempt(Claim(self.solver.name, status, True, self.limited, self.iterations), answer)

    def done(self, answer: Candidate, push: Array) -> bool:
        primal, dual = answer.objectives
        close = abs(push).max() <= answer.tol * answer.scale / 4
        return not push.any() or (close and abs(primal - dual) <= answer.tol / 10 * abs(dual))

    def improve(self) -> str:
        iterate, settings = self.iterate, self.settings
        answer, best, idle = iterate.candidate(settings.tol), (-np.inf, np.inf), 0
        while not self.done(answer, push := iterate.violations()):
            if self.limited or (self.rounds and time.perf_counter() >= settings.deadline):  # one round gives a model
                self.limited = True
                return "user_limit"
            # Progress is a higher dual, or near the end, where that no longer shows, a smaller violation.
            dual, worst = answer.objectives[1], abs(push).max()
            idle = 0 if dual > best[0] + answer.objective_rounding or worst < 0.9 * best[1] else idle + 1
            best = (max(dual, best[0]), min(worst, best[1]))
            if idle >= PATIENCE or self.rounds > self.form.data.n + 200 or not self.step(answer, push):
                return "stalled"
            answer = iterate.candidate(settings.tol)
            self.limited |= self.record(answer)
        return "optimal"

    def step(self, answer: Candidate, push: Array) -> bool:
        """One round. It says whether it could be taken."""
        iterate, settings, worst = self.iterate, self.settings, float(abs(push).max())
        self.rounds += 1
        if np.count_nonzero(iterate.free) > 2 * VIOLATORS and self.all_at_once(answer):
            return True
        chosen = iterate.choose(push, VIOLATORS)
        block = iterate.block(chosen)
        # While many violators wait outside the block, solving it exactly would be wasted. Once they all fit, it ends.
        last = np.count_nonzero(push) == np.count_nonzero(push[chosen]) and worst < 0.1 * answer.scale
        tol = min(worst, answer.scale) * (0.01 if last else 0.1)
        step, claim = solve_block(block, self.solver, tol, answer.scale, settings)
        self.iterations += claim.iterations or 0
        settled = self.solver.native is not None and claim.status == "optimal"
        self.limited |= claim.limited
        if self.solver.native is None:
            self.claimed = claim.status
        if not settled and self.rounds.bit_count() == 1:  # ask now and then: it may climb for ever
            weights = abs(iterate.u)
            weights[chosen] += abs(step)
            refute_separability(self.form, weights)
        if not settled and self.helped:
            if self.all_at_once(answer):
                return True
            step = max(step, interior_point(block, answer.unit, settings.deadline), key=block.gain)
        if not (settings.raw or self.limited) and (last or not settled):
            step = active_set(block, step, settings.deadline)
        if usable := bool(abs(step).max() < 1e100):
            iterate.move(chosen, block, step)
        return usable

    def all_at_once(self, answer: Candidate) -> bool:
        """With few features, the whole dual is one block of low rank. This is tried once, when SMO is in trouble."""
        form, chosen = self.form, np.flatnonzero(self.form.live)
        phi = form.gram.few_features() if self.helped and not self.tried_all else None
        self.tried_all = True
        if phi is None:
            return False
        refute_separability(form)
        block = self.iterate.block(chosen, LowRank(phi[form.point[chosen]], form.diagonal[chosen]))
        step = interior_point(block, answer.unit, self.settings.deadline)
        if better := block.gain(step) > 0:
            self.iterate.move(chosen, block, step)
        return better
