"""Williams's first application: the USPS digits, one against the rest. It needs SVMQP_DATA.

Parameters are chosen by 3-fold cross-validation on the training set, in two ways: the lowest error, and the first
setting within one standard error of it. Each grid runs from the smoothest kernel to the sharpest.
"""

import warnings
from typing import Any

import numpy as np
import public_data

from svmqp import RBF, NotCertifiedWarning, Polynomial, Sigmoid, SoftMargin, solve_multiclass, tune
from svmqp.learning.grid import with_parameters

CUBIC = Polynomial(degree=3, gamma=1 / 256, coef0=0)
SEARCHES: dict[str, tuple[Any, dict[str, list[float]]]] = {
    "polynomial": (CUBIC, {"degree": [2, 3, 4, 5], "coef0": [0, 1]}),
    "Gaussian": (RBF(), {"gamma": [1 / 512, 1 / 256, 1 / 128, 1 / 64], "C": [3, 10]}),
    "tanh": (Sigmoid(), {"gamma": [1 / 512, 1 / 256, 1 / 128], "coef0": [-1, -1.5], "C": [10, 30]}),
}


def show(name: str, s: Any, X: Any, y: Any) -> None:
    wrong, share = (s.predict(X) != y).sum(), np.mean([len(one.support) / len(one.beta) for one in s.solutions])
    problem = s.solutions[0].formulation.describe()
    print(f"| {name} | {problem} | {wrong}/{len(y)} ({wrong / len(y):.2%}) | {share:.1%} | {s.status} |", flush=True)


def main() -> None:
    warnings.simplefilter("ignore", NotCertifiedWarning)  # tanh is only stationary, and the table says so
    train, test = (public_data.table(f"zip.{part}.gz", target=1) for part in ("train", "test"))
    print("| Kernel | Chosen | Test errors | Support vectors a machine | Status |")
    show("cubic, not tuned", solve_multiclass(SoftMargin(C=10, kernel=CUBIC), *train), *test)
    for name, (kernel, grid) in SEARCHES.items():
        svm = SoftMargin(C=10, kernel=kernel)
        found = tune(svm, *train, grid, folds=3, solver="smo")
        show(f"{name}, lowest", found.solution, *test)
        close = found.table["error"] <= found.error + np.sqrt(found.error * (1 - found.error) / len(train[1]))
        smoothest = with_parameters(svm, found.table[close][list(grid)].to_dict("records")[0])
        show(f"{name}, one standard error", solve_multiclass(smoothest, *train, solver="smo"), *test)


if __name__ == "__main__":
    main()
