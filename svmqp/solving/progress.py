"""What a caller sees of a run, and when it may end one early."""

import math
from dataclasses import dataclass, field

from svmqp.arrays import require_number, require_whole
from svmqp.errors import InputError
from svmqp.optimality.report import relative_gap


@dataclass(frozen=True, kw_only=True)
class Round:
    """The state after a round. If the problem is `convex`, the optimum lies between `dual` and `primal`."""

    number: int
    primal: float
    dual: float
    seconds: float
    n_support: int
    convex: bool = True
    loo: float | None = None  # for a classifier, the predicted leave-one-out error rate: Joachims's bound
    previous: "Round | None" = field(default=None, repr=False)

    @property
    def gap(self) -> float:
        return relative_gap(self.primal, self.dual) if self.convex else math.nan


@dataclass(frozen=True, kw_only=True)
class Stop:
    """End a run before the optimum, by the rules in Burbidge and Buxton's "Practical Considerations".

    Any one suffices: the gap is down to `gap`; the predicted leave-one-out error rate is down to `loo`; or that rate
    has not fallen for `patience` rounds. Any function from a Round to a bool can stand in its place.
    """

    gap: float | None = None
    loo: float | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if not given:
            raise InputError("Stop needs a rule. Give gap=, loo= or patience=.")
        for name, value in given.items():
            require_number(name, value, least=0)
        if self.patience is not None:
            require_whole("patience", self.patience, 1)
        if self.loo is not None and self.loo > 1:
            raise InputError(f"loo is an error rate, from 0 to 1, not {self.loo!r}.")

    def __call__(self, now: Round) -> bool:
        if now.loo is None and (self.loo, self.patience) != (None, None):
            raise InputError("The leave-one-out error is predicted only for hard and soft margins. Stop on the gap.")
        if self.gap is not None and not now.convex:
            raise InputError("A kernel that is not known to be positive semidefinite has no gap. Stop by another rule.")
        reached = self.loo is not None and now.loo is not None and now.loo <= self.loo
        return self._stalled(now) or reached or (self.gap is not None and now.gap <= self.gap)

    def _stalled(self, now: Round | None) -> bool:
        rates = []
        while self.patience is not None and now is not None:
            rates.append(now.loo or 0.0)
            now = now.previous
        recent, earlier = rates[: self.patience or 0], rates[self.patience or 0 :]
        return bool(earlier) and min(recent) >= min(earlier)
