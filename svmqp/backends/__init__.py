"""The solvers. What they say about an answer is a claim, which the checker then tests."""

from svmqp.backends.run import Claim, run
from svmqp.backends.table import Backend, backend, solvers

__all__ = ["Backend", "Claim", "backend", "run", "solvers"]
