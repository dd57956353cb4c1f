"""Time svmqp beside its peers: python benchmarks/speed.py [WORD ...] runs the rows whose names hold one of the words.

It uses the public data in SVMQP_DATA, or else generated data of the same shapes.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from typing import Any

import cvxpy as cp
import numpy as np
import public_data
import scipy.sparse as sp
from sklearn import svm as scikit
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize, scale

from svmqp import RBF, EpsilonSVR, SoftMargin, Sphere, solve, solvers, verify
from svmqp.kernels.names import kernel_arguments

REAL = public_data.FOLDER is not None


def generated(n: int, d: int) -> tuple[Any, Any]:
    X, y = make_classification(n, d, n_informative=5, flip_y=0.03, random_state=0)
    return scale(X), y


def usps(positive: list[int]) -> tuple[Any, Any]:
    if not REAL:
        return generated(7291, 256)
    X, y = public_data.table("zip.train.gz", target=1)
    return X, np.isin(y, positive)


def magic(rows: int | None = None) -> tuple[Any, Any]:
    X, y = public_data.table("magic04.data.gz") if REAL else generated(19020, 10)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows] if rows else slice(None)
    return scale(X)[chosen], y[chosen]


def adult() -> tuple[Any, Any]:
    return public_data.table("a9a.bz2") if REAL else generated(32561, 123)


def reuters() -> tuple[Any, Any]:
    if not REAL:
        X = normalize(sp.random(5485, 20000, 0.003, "csr", random_state=0))
        return X, X @ np.random.default_rng(0).normal(size=20000) > 0
    X, categories, _, _ = public_data.reuters()
    return X, np.array(categories) == "acq"


def abalone() -> tuple[Any, Any]:
    X, y = public_data.table("abalone.csv", drop=1) if REAL else make_friedman1(4177, 7, noise=2, random_state=0)
    return scale(X), y


def soft(C: float, gamma: float) -> SoftMargin:
    return SoftMargin(C=C, kernel=RBF(gamma=gamma))


PROBLEMS = {
    "USPS 3 v rest": (soft(10, 1 / 128), partial(usps, [3])),
    "USPS odd v even": (soft(10, 1 / 128), partial(usps, [1, 3, 5, 7, 9])),
    "magic04": (soft(10, 0.1), magic),
    "a9a": (soft(1, 1 / 123), adult),
    "R8 acq, linear": (SoftMargin(), reuters),
    "abalone, SVR": (EpsilonSVR(C=10, epsilon=0.1, kernel=RBF(gamma=0.1)), abalone),
    "sphere on magic04": (Sphere(nu=0.1, kernel=RBF(gamma=0.1)), lambda: (magic()[0], None)),
}


def timed(works: dict[str, Callable[[], Any]], repeats: int = 11) -> dict[str, tuple[float, Any]]:
    """Each one's median time and last result. They take turns, so that a busy spell slows all. Long ones run less."""
    times: dict[str, list[float]] = {name: [] for name in works}
    results = {}
    for turn in range(repeats):
        for name, work in works.items():
            if sum(times[name]) < (60 if turn < 3 else 25):
                started = time.perf_counter()
                results[name] = work()
                times[name].append(time.perf_counter() - started)
    return {name: (float(np.median(times[name])), results[name]) for name in works}


def ours(seconds: float, s: Any) -> str:
    return f"{seconds:.3g} s, gap {abs(s.kkt.gap):.0e}, {s.status}"


def peers() -> Iterator[tuple[str, Any]]:
    yield "scikit-learn", scikit
    if find_spec("sklearnex"):
        from sklearnex import svm

        yield "intelex", svm


def against_libsvm(name: str) -> float:
    svm, make = PROBLEMS[name]
    X, y = make()
    kind = {"classification": "SVC", "regression": "SVR", "novelty": "OneClassSVM"}[svm.task]
    parameters = {key: getattr(svm, key) for key in ("C", "epsilon", "nu") if getattr(svm, key, None)}
    fits = {
        peer: partial(getattr(module, kind)(cache_size=2000, **parameters, **kernel_arguments(svm.kernel)).fit, X, y)
        for peer, module in peers()
        if hasattr(module, kind)
    }
    runs = timed({"svmqp": partial(solve, svm, X, y), **fits})
    cells, ratio = [ours(*runs["svmqp"])], runs["svmqp"][0] / runs["scikit-learn"][0]
    for peer in fits:
        (seconds, model), beta = runs[peer], np.zeros(X.shape[0])
        beta[model.support_] = sp.csr_array(model.dual_coef_).toarray()[0]
        gap = verify(svm, X, y, beta=beta / beta.sum() if y is None else beta).gap
        cells.append(f"{peer} {seconds:.3g} s, gap {abs(gap):.0e}")
    print(f"| {name} | {' | '.join(cells)} | ratio {ratio:.2f} |", flush=True)
    return ratio


def by_hand(X: Any, y: Any, solver: str) -> Any:
    """The dual as one would write it in plain cvxpy."""
    signs = np.where(y == np.unique(y)[1], 1.0, -1.0)
    D, alpha = signs[:, None] * rbf_kernel(X, gamma=0.1) * signs, cp.Variable(len(y))
    F = cp.sum(alpha) - cp.quad_form(alpha, D, assume_PSD=True) / 2
    cp.Problem(cp.Maximize(F), [alpha >= 0, alpha <= 10, signs @ alpha == 0]).solve(solver=solver.upper())
    return alpha.value


def against_cvxpy(rows: int) -> None:
    (X, y), svm, repeats = magic(rows), soft(10, 0.1), 31 if rows <= 100 else 3
    backends = [name for name in ("clarabel", "osqp", "scs", "highs", "piqp", "daqp") if name in solvers()]
    works = {name: partial(by_hand, X, y, name) for name in backends}
    runs = timed({"svmqp": partial(solve, svm, X, y), **works}, repeats)
    fastest = min(backends, key=lambda name: runs[name][0])
    seconds, gap = runs[fastest][0], verify(svm, X, y, alpha=runs[fastest][1]).gap
    print(
        f"| cvxpy, {rows} rows | {ours(*runs['svmqp'])} | {fastest} {seconds:.3g} s, gap {abs(gap):.0e} "
        f"| ratio {runs['svmqp'][0] / seconds:.3f} |",
        flush=True,
    )


def at_scale(n: int) -> str:
    """Run in a fresh process, so that the peak memory is this problem's."""
    solve(soft(1, 0.1), *generated(500, 10))
    run = timed({"svmqp": partial(solve, soft(1, 0.1), *generated(n, 10))}, 3)["svmqp"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    return f"| scale, {n:,} × 10 | {ours(*run)} | {peak:.2f} GiB |"


def main(words: list[str]) -> None:
    def wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    print(f"On {'public' if REAL else 'generated'} data. Times are medians, and ours include the certificate.")
    for n in (10_000, 100_000) if wanted("scale") else ():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(process.submit(at_scale, n).result(), flush=True)
    solve(soft(1, 0.1), *generated(500, 10))  # loads the compiled code
    ratios = {name: against_libsvm(name) for name in PROBLEMS if wanted(name)}
    if len(four := [ratios[name] for name in list(PROBLEMS)[:4] if name in ratios]) == 4:
        print(f"Geometric mean of the first four ratios: {np.exp(np.log(four).mean()):.2f}")
    for rows in (2000, 100):
        if wanted(f"cvxpy, {rows} rows"):
            against_cvxpy(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
