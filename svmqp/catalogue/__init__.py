"""Formulations beyond the papers. Most are a primal and nothing else, as one of your own would be."""

from svmqp.catalogue.convex_hulls import ConvexHulls
from svmqp.catalogue.huber import HuberSVR
from svmqp.catalogue.kernel_ridge import KernelRidge
from svmqp.catalogue.least_squares import LeastSquares
from svmqp.catalogue.logistic import Logistic
from svmqp.catalogue.one_norm import OneNorm
from svmqp.catalogue.pinball import PinballSVM
from svmqp.catalogue.power_slack import PowerSlack
from svmqp.catalogue.robust import Robust
from svmqp.catalogue.zero_one import ZeroOne

__all__ = [
    "ConvexHulls",
    "HuberSVR",
    "KernelRidge",
    "LeastSquares",
    "Logistic",
    "OneNorm",
    "PinballSVM",
    "PowerSlack",
    "Robust",
    "ZeroOne",
]
