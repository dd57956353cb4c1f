"""One file a problem: its primal and its dual in cvxpy, and the same dual in standard form."""

from svmqp.formulations.base import Formulation
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.hard_margin import HardMargin
from svmqp.formulations.nu_svc import NuSVC
from svmqp.formulations.nu_svr import NuSVR
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.soft_margin import SoftMargin
from svmqp.formulations.sphere import Sphere

__all__ = ["EpsilonSVR", "Formulation", "HardMargin", "NuSVC", "NuSVR", "OneClass", "SoftMargin", "Sphere"]
