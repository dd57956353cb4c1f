"""What a caller sees of a run, and when it may end one early."""

from dataclasses import dataclass, field

from svmqp.arrays import require_number
from svmqp.errors import InputError
from svmqp.optimality.report import relative_gap


@dataclass(frozen=True, kw_only=True)
class Round:
    """The state after a round. The optimum lies between `dual` and `primal`."""

    number: int
    primal: float
    dual: float
    seconds: float
    n_support: int
    loo: float | None = None  # for a classifier, the predicted leave-one-out error rate: Joachims's bound
    previous: "Round | None" = field(default=None, repr=False)

    @property
    def gap(self) -> float:
        return relative_gap(self.primal, self.dual)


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
            require_number(name, value, least=1 if name == "patience" else 0)

    def __call__(self, now: Round) -> bool:
        if now.loo is None and (self.loo, self.patience) != (None, None):
            raise InputError("The leave-one-out error is predicted only for hard and soft margins. Stop on the gap.")
        reached = self.loo is not None and now.loo is not None and now.loo <= self.loo
        return self._stalled(now) or reached or (self.gap is not None and now.gap <= self.gap)

    def _stalled(self, now: Round | None) -> bool:
        rates = []
        while self.patience is not None and now is not None:
            rates.append(now.loo or 0.0)
            now = now.previous
        recent, earlier = rates[: int(self.patience or 0)], rates[int(self.patience or 0) :]
        return bool(earlier) and min(recent) >= min(earlier)
