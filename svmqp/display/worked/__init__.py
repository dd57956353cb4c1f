"""Worked solutions: a small problem written out as a model answer, once, and rendered three ways."""

from svmqp.display.worked.explain import WorkedSolution, explain

__all__ = ["WorkedSolution", "explain"]
