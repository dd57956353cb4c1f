"""Problems with known answers, and small generated ones."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np

import svmqp

LINE4 = np.array([[0.0], [1], [3], [4]]), np.array([-1, -1, 1, 1])
SANDWICH = np.array([[0.0], [1], [2]]), np.array([1, -1, 1])
CVXPY_BACKENDS = ["clarabel", "osqp", "scs", "highs", "piqp", "daqp"]


def cases(name):
    file = Path(__file__).parent / "cases" / f"{name}.jsonl"
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def floats(values):
    return np.vectorize(lambda value: float(Fraction(value)), otypes=[float])(np.array(values, dtype=object))


def formulation(case):
    kernel = getattr(svmqp, case["kernel"])(**case["kernel_parameters"])
    parameters = {k: float(Fraction(v)) if isinstance(v, str) else v for k, v in case["parameters"].items()}
    return getattr(svmqp, case["formulation"])(kernel=kernel, **parameters)


def blobs(seed=0, n=40, d=2, apart=1.5):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 5 < 2, 1, -1)
    return rng.normal(size=(n, d)) + apart / 2 * y[:, None], y


def data_for(svm, seed=0, n=40):
    """Data that suit the formulation's task."""
    X, y = blobs(seed, n, apart=8 if isinstance(svm, svmqp.HardMargin) else 1.5)
    if svm.task == "regression":
        return X, np.sin(X[:, 0]) + X[:, 1] / 2 + np.random.default_rng(seed).normal(0, 0.3, n)
    return X, None if svm.task == "novelty" else y


def papers(**common):
    """Every formulation of the papers."""
    sphere = [] if common.get("bias", "free") != "free" else [svmqp.Sphere(nu=0.23, **common_kernel(common))]
    return [
        svmqp.HardMargin(**common),
        *(svmqp.SoftMargin(C=2, k=k, **common) for k in (1, 2)),
        *(svmqp.EpsilonSVR(C=2, epsilon=0.2, p=p, **common) for p in (1, 2)),
        *sphere,
    ]


def common_kernel(common):
    return {"kernel": common["kernel"]} if "kernel" in common else {}


def codes(report):
    return [finding.code for finding in report.findings]


def named(value):
    """Test ids."""
    return value.describe() if hasattr(value, "describe") else value.get("name") if isinstance(value, dict) else None
