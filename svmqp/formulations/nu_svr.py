"""Regression that chooses its own tube."""

from dataclasses import dataclass
from typing import Any, ClassVar

import cvxpy as cp

from svmqp.data import Data
from svmqp.formulations.mathematics import Mathematics
from svmqp.formulations.terms import Priced, hyperplane, quadratic, require_nu
from svmqp.optimality.standard_form import StandardForm


@dataclass(frozen=True, kw_only=True)
class NuSVR(Priced):
    """ε is a variable, priced so that at most a share ν of the points is outside the tube.

    Schölkopf, Smola, Williamson and Bartlett, "New support vector algorithms", with C for each point as in LIBSVM.

        primal   minimize ½‖w‖² + Cνnε + ΣC(ξ + ξ*)    subject to  y − f ≤ ε + ξ,  f − y ≤ ε + ξ*,  ξ, ξ* ≥ 0
        dual     maximize yᵀβ − ½βᵀKβ                  subject to  0 ≤ α, α* ≤ C,  Σβ = 0,  Σ(α + α*) = Cνn

    >>> from svmqp import solve
    >>> solve(NuSVR(C=1, nu=0.5), [[0], [2]], [0, 6]).w.round(9).tolist()
    [1.0]
    """

    nu: float = 0.5

    task: ClassVar[str] = "regression"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_nu(self.nu)

    def primal(self, X: Any, y: Any = None, sample_weight: Any = None) -> cp.Problem:
        data = self.whole(X, y, sample_weight, "primal")
        C, xi, xi_star = self.C * data.weight, cp.Variable(data.n, name="xi"), cp.Variable(data.n, name="xi_star")
        plane, epsilon = hyperplane(data), cp.Variable(name="epsilon")
        constraints = [
            (data.y - plane.f <= epsilon + xi).set_label("alpha"),
            (plane.f - data.y <= epsilon + xi_star).set_label("alpha_star"),
            (xi >= 0).set_label("gamma"),
            (xi_star >= 0).set_label("gamma_star"),
        ]
        return cp.Problem(cp.Minimize(plane.half_norm + self.nu * C.sum() * epsilon + C @ (xi + xi_star)), constraints)

    def dual(self, X: Any, y: Any = None, sample_weight: Any = None) -> cp.Problem:
        data = self.whole(X, y, sample_weight, "dual")
        C, alpha, star = self.C * data.weight, cp.Variable(data.n, name="alpha"), cp.Variable(data.n, name="alpha_star")
        beta = alpha - star
        sums = [(cp.sum(beta) == 0).set_label("b"), (cp.sum(alpha + star) == self.nu * C.sum()).set_label("epsilon")]
        box = [alpha >= 0, star >= 0, alpha <= C, star <= C]
        return cp.Problem(cp.Maximize(data.y @ beta - quadratic(data, beta) / 2), box + sums)

    def standard_form(self, data: Data) -> StandardForm:
        C = self.C * data.weight
        half = self.nu * C.sum() / 2
        return StandardForm.of(data, sign=[[1], [-1]], target=data.y, most=C, totals=(half, -half))

    def mathematics(self) -> Mathematics:
        return Mathematics(
            ["½‖w‖² + Cνnε + Σᵢ Cᵢ(ξᵢ + ξᵢ*)", "yᵢ − f(xᵢ) ≤ ε + ξᵢ", "f(xᵢ) − yᵢ ≤ ε + ξᵢ*", "ξᵢ ≥ 0", "ξᵢ* ≥ 0"],
            ["Σᵢ yᵢβᵢ − ½ ΣᵢΣⱼ βᵢβⱼKᵢⱼ", "0 ≤ αᵢ, αᵢ* ≤ Cᵢ", "βᵢ = αᵢ − αᵢ*"],
            beta="(αᵢ − αᵢ*)",
            sums={"ε": "Σᵢ (αᵢ + αᵢ*) = Cνn"},
            offsets=["b + ε", "b − ε"],
        )
