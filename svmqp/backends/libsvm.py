"""LIBSVM, through scikit-learn. It takes the dual only, and only of the problems that it knows."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmqp.arrays import Array, for_scikit
from svmqp.backends.run import Claim, interruptibly
from svmqp.errors import InputError
from svmqp.kernels.names import kernel_arguments
from svmqp.optimality.standard_form import StandardForm


def recognize(form: StandardForm) -> tuple[str, dict[str, float], Array | None] | None:
    """The estimator, its parameters and its targets, if this is one of LIBSVM's duals. The bounds go in as weights."""
    live, data, width = form.live, form.data, form.upper - form.lower
    if not form.totals or form.diagonal[live].any() or np.isinf(width).any():
        return None
    nu = sum(map(abs, form.totals)) / width[: data.n].sum()
    if data.task == "novelty":  # a sphere is the same problem when K(x, x) is constant
        return ("OneClassSVM", {"nu": min(nu, 1 - 1e-12)}, None) if np.ptp(form.target[live]) == 0 else None
    if data.task == "regression":
        epsilon = float(np.median(np.diff(form.by_point(form.target), axis=0))) / 2
        return ("NuSVR", {"nu": nu}, data.y) if nu else ("SVR", {"epsilon": epsilon}, data.y)
    return None if nu else ("SVC", {}, data.y)


def takes(form: StandardForm) -> bool:
    return recognize(form) is not None


def solve_dual(form: StandardForm, options: Mapping[str, Any], raw: bool) -> tuple[Claim, Array | None]:
    from sklearn import svm

    recognized = recognize(form)
    assert recognized is not None
    (name, parameters, y), rows = recognized, np.flatnonzero(form.data.weight)
    arguments = kernel_arguments(form.data.kernel)
    X = (form.data.X if raw else form.gram.points)[rows] if arguments else form.gram.block(rows, rows)
    # 10⁷ is LIBSVM's own limit. scikit-learn lifts it, and then takes C iterations on some problems.
    settings = {"max_iter": max(10**7 if raw else 10**5, 100 * len(rows))} | dict(options)
    estimator = getattr(svm, name)(**parameters, **arguments or {"kernel": "precomputed"}, **settings)
    weight = (form.upper - form.lower)[rows]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            interruptibly(lambda: estimator.fit(for_scikit(X), None if y is None else y[rows], sample_weight=weight))
    except ValueError as error:
        if isinstance(error, TypeError):  # scikit-learn's InvalidParameterError is both
            raise InputError(f"libsvm refused the options {dict(options)}: {error}") from None
        return Claim("libsvm", "solver_error", answered=False), None
    beta, coefficients = np.zeros(form.data.n), estimator.dual_coef_
    beta[rows[estimator.support_]] = (coefficients if isinstance(X, np.ndarray) else coefficients.toarray())[0]
    limited = estimator.fit_status_ != 0
    status, iterations = "user_limit" if limited else "optimal", int(np.sum(estimator.n_iter_))
    return Claim("libsvm", status, True, limited and (raw or "max_iter" in options), iterations), form.signed(beta)
