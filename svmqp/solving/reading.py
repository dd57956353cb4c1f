"""The model in a solved primal. It comes from the variables w and b alone: w need not be Σαyφ(x)."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg

from svmqp.arrays import Array, Matrix, dense
from svmqp.data import Data
from svmqp.errors import InputError
from svmqp.formulations import Formulation
from svmqp.solving.model import Model

NEGLIGIBLE = 1e-6  # of the largest multiplier: without a polish, zeros are only small


def read_answer(svm: Formulation, data: Data, kept: Data, primal: cp.Problem, solved: cp.Problem) -> dict[str, Any]:
    """The fields of a Solution. `kept` is the data that the primal was stated on."""
    values, phi = {x.name(): np.array(x.value, float) for x in primal.variables()}, kept.features()
    w, b = np.ravel(values.get("w", ())), values.get("b", np.zeros(1))
    if w.shape != phi.shape[1:] or b.size != 1:
        raise InputError(
            f"{type(svm).__name__}.primal needs a variable named 'w' with one entry for each of the {phi.shape[1]} "
            "columns of self.kernel.features(X), and may have a scalar named 'b'. They give the decision function."
        )
    scalars = [name for name, value in values.items() if value.size == 1 and name != "w" and data.n > 1]
    if "b" not in values and scalars and getattr(svm, "bias", None) != "none":
        raise InputError(
            f"{type(svm).__name__}.primal has the scalar {scalars[0]!r}, but none named 'b', so f(x) would have no "
            "bias. Write cp.Variable(name='b'), or if there is to be none, give the class bias = 'none'."
        )
    rows = np.flatnonzero(data.weight) if kept is not data else np.arange(data.n)

    def by_row(entries: Array) -> Array:
        if entries.shape != rows.shape:
            return entries
        spread = np.zeros(data.n)
        spread[rows] = entries
        return spread

    found = {} if solved is primal else {x.name(): x.value for x in solved.variables()}
    found |= {
        c.label: c.dual_value for c in primal.constraints if c.label and not isinstance(c.dual_value, list | None)
    }
    multipliers = {name: by_row(np.array(value, float)) for name, value in found.items()}
    beta, explicit = by_row(_coefficients(phi, w)), kept.kernel.has_feature_map(kept.X)
    alpha = [abs(v) for name, v in multipliers.items() if name in ("alpha", "alpha_star") and v.shape == (data.n,)]
    weight = np.sum(alpha, axis=0) if alpha else abs(np.nan_to_num(beta, nan=1.0))
    slacks = [by_row(values[name]) for name in ("xi", "xi_star") if name in values and values[name].shape == rows.shape]

    parts = {"w": w} if explicit else {"kept": data.kernel.keep(data.X, rows), "beta": beta[rows]}
    offset, radial = b.item() / (2 if svm.radial else 1), svm.radial
    model = Model(task=data.task, kernel=data.kernel, width=data.X.shape[1], offset=offset, radial=radial,
                  zero=NEGLIGIBLE * abs(b.item()) * (data.task == "novelty"), classes=data.classes,
                  columns=data.columns, **parts)  # fmt: skip
    return {
        "multipliers": multipliers,
        "beta": beta,
        "support": np.flatnonzero(weight > NEGLIGIBLE * weight.max()),
        "b": b.item(),
        "b_interval": (b.item(), b.item()),
        "w": w if data.kernel.linear else None,
        "norm": float(np.linalg.norm(w)),
        "radius": float(np.sqrt(max(b.item() + w @ w, 0))) if radial else None,
        "slack": np.sum(slacks, axis=0) if slacks else None,
        "f": model.decision_function(data.X, data.gram().diagonal if radial and data.kernel.precomputed else None),
        "model": model,
        "data": data,
    }


def _coefficients(phi: Matrix, w: Array) -> Array:
    """The shortest β with Σβφ(x) = w. It is NaN where constraints have taken w out of the points' span."""
    if phi.shape[0] * phi.shape[1] > 25_000_000:
        return np.full(phi.shape[0], np.nan)
    beta = scipy.linalg.lstsq(dense(phi).T, w, cond=1e-14)[0]
    return beta if np.linalg.norm(phi.T @ beta - w) <= 1e-6 * np.linalg.norm(w) else beta * np.nan
