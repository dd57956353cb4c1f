"""The optimum in fractions: found by rational pivoting, and proved by an exact check of the KKT conditions."""

from svmqp.solving.exact.floats import in_floats
from svmqp.solving.exact.solution import ExactSolution
from svmqp.solving.exact.solve import exact

__all__ = ["ExactSolution", "exact", "in_floats"]
