"""Pictures. Each function draws on `ax`, or else on a new Matplotlib figure, and returns the axes."""

from svmqp.display.plots.answer import clusters, solution
from svmqp.display.plots.geometry import hulls, lift, losses
from svmqp.display.plots.runs import comparison, history, path, tuning
from svmqp.display.plots.staircase import kkt, margins

__all__ = [
    "clusters",
    "comparison",
    "history",
    "hulls",
    "kkt",
    "lift",
    "losses",
    "margins",
    "path",
    "solution",
    "tuning",
]
