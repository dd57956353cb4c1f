"""The distance between the classes' convex hulls."""

from dataclasses import dataclass
from typing import Any, ClassVar

import cvxpy as cp

from svmqp.data import Data
from svmqp.formulations.base import Formulation
from svmqp.formulations.mathematics import Mathematics
from svmqp.formulations.terms import hyperplane, quadratic
from svmqp.optimality.standard_form import StandardForm


@dataclass(frozen=True, kw_only=True)
class ConvexHulls(Formulation):
    """The shortest segment from one hull to the other is w. Bennett and Bredensteiner (2000).

        primal   minimize ½‖w‖² − 2ρ        subject to  yf ≥ ρ
        dual     maximize −½‖Σαyφ(x)‖²      subject to  α ≥ 0,  Σα = 1 in each class

    Its length, a solution's `norm`, is the width of the hard margin, or 0 if the hulls overlap.
    """

    normalized: ClassVar[bool] = True

    def primal(self, X: Any, y: Any = None, sample_weight: Any = None) -> cp.Problem:
        data = self.whole(X, y, sample_weight, "primal")
        plane, rho = hyperplane(data), cp.Variable(name="rho")
        margin = (cp.multiply(data.y, plane.f) >= rho).set_label("alpha")
        return cp.Problem(cp.Minimize(plane.half_norm - 2 * rho), [margin])

    def dual(self, X: Any, y: Any = None, sample_weight: Any = None) -> cp.Problem:
        data = self.whole(X, y, sample_weight, "dual")
        alpha = cp.Variable(data.n, name="alpha")
        mixtures = [alpha >= 0, cp.sum(alpha[data.y > 0]) == 1, cp.sum(alpha[data.y < 0]) == 1]
        return cp.Problem(cp.Maximize(-quadratic(data, alpha, signs=data.y) / 2), mixtures)

    def standard_form(self, data: Data) -> StandardForm:
        # No α can reach 2. A finite bound gives every w a finite primal objective, and so every answer a gap.
        return StandardForm.of(data, sign=data.y, target=0 * data.y, most=2, totals=(1, -1))

    def mathematics(self) -> Mathematics:
        primal, dual = ["½‖w‖² − 2ρ", "yᵢf(xᵢ) ≥ ρ"], ["−½ ΣᵢΣⱼ αᵢαⱼyᵢyⱼKᵢⱼ", "αᵢ ≥ 0"]
        return Mathematics(primal, dual, sums={"ρ": "Σᵢ αᵢ = 2"}, offsets=["b − ρ", "b + ρ"])
