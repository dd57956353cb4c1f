from .auditing.compare import compare
from .auditing.verify import verify
from .backends import solvers
from .errors import BackendError, IndefiniteKernelError, InputError, NotCertifiedWarning, NotSeparableError, SvmqpError
from .files.read import read
from .files.saved import load, save
from .formulations import EpsilonSVR, Formulation, HardMargin, SoftMargin, Sphere
from .kernels import RBF, Clipped, Function, Linear, Polynomial, Precomputed, Sigmoid
from .optimality.report import KKTReport
from .solving.exact import ExactSolution, exact
from .solving.solution import Solution
from .solving.solve import solve

__all__ = [
    "RBF",
    "BackendError",
    "Clipped",
    "EpsilonSVR",
    "ExactSolution",
    "Formulation",
    "Function",
    "HardMargin",
    "IndefiniteKernelError",
    "InputError",
    "KKTReport",
    "Linear",
    "NotCertifiedWarning",
    "NotSeparableError",
    "Polynomial",
    "Precomputed",
    "Sigmoid",
    "SoftMargin",
    "Solution",
    "Sphere",
    "SvmqpError",
    "compare",
    "exact",
    "load",
    "read",
    "save",
    "solve",
    "solvers",
    "verify",
]
