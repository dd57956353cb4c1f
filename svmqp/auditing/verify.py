"""Is this answer optimal?"""

from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.arrays import as_vector, require_number
from svmqp.auditing.multipliers import explain_w
from svmqp.errors import InputError
from svmqp.optimality.candidate import Candidate
from svmqp.optimality.checker import imbalance, judge
from svmqp.optimality.report import KKTReport
from svmqp.optimality.standard_form import StandardForm
from svmqp.solving.settings import require_tol
from svmqp.solving.solve import data_for

DEFAULT_TOL = 1e-3


def verify(
    svm: Any,
    X: Any,
    y: Any = None,
    alpha: Any = None,
    b: float | None = None,
    tol: float | None = None,
    sample_weight: Any = None,
    *,
    beta: Any = None,
    w: Any = None,
) -> KKTReport:
    """Check an answer from anywhere against the problem `svm` on these data.

    Give `alpha` (one multiplier a point), `beta` (signed, as regression needs), or for a linear kernel `w`.
    Without `b`, the best one is used. `tol` is 1e-3 unless given.
    """
    tol = DEFAULT_TOL if tol is None else tol
    require_tol(tol)
    form = svm.standard_form(data_for(svm, X, y, sample_weight))
    return judge(candidate(form, tol, alpha=alpha, beta=beta, w=w, b=b))


def candidate(form: StandardForm, tol: float, *, alpha: Any, beta: Any, w: Any, b: Any) -> Candidate:
    """The user's numbers, checked and put in the checker's terms."""
    data = form.data
    if alpha is not None and beta is not None:
        raise InputError("Both alpha and beta were given. Give one: each determines the other.")
    if alpha is None and beta is None and w is None:
        raise InputError("There is no answer to verify. Give alpha=, beta= or w=.")
    if b is not None:
        b = np.ravel(b)[0] if np.size(b) == 1 else b
        require_number("b", b)
        b = float(b)
    u = None
    if alpha is not None:
        if len(form.sign) > data.n:
            raise InputError("Regression has two multipliers a point. Give beta=, which is alpha − alpha_star.")
        u = form.sign * as_vector(alpha, "alpha", data.n)
    elif beta is not None:
        u = form.signed(as_vector(beta, "beta", data.n))
    if w is not None:
        if not data.kernel.linear:
            raise InputError("w can be given only with the linear kernel. Give alpha= or beta=.")
        if np.size(w) != data.X.shape[1]:
            raise InputError(f"w has length {np.size(w)}, but X has {data.X.shape[1]} columns.")
        w = as_vector(np.ravel(w), "w", data.X.shape[1])
        if u is None:
            return explain_w(form, w, b, tol)
        w = form.measured_w(w, u.sum() if b is None else b)
    assert u is not None
    answer = Candidate(form, u, tol, w=w, b=b)
    if w is None and imbalance(answer)[0] > tol:  # then Σβx depends on the origin, and it must be the user's
        return Candidate(replace(form, centre=False), u, tol, b=b)
    return answer
