"""Support vector clustering, after Ben-Hur, Horn, Siegelmann and Vapnik (2001).

Seen from the data, a sphere in an RBF kernel's feature space is a set of islands. Two points are in one cluster if the
segment between them stays on land. As the kernel narrows, the islands split.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from svmqp.arrays import Array, Frozen, dense
from svmqp.data import as_points
from svmqp.errors import InputError
from svmqp.formatting import Summary
from svmqp.formulations import Sphere
from svmqp.kernels import RBF
from svmqp.solving.solution import Solution
from svmqp.solving.solve import solve

MOST_POINTS = 5000
NEIGHBOURS = 12  # segments tried from each point, besides those of a spanning tree
SAMPLES = np.linspace(0, 1, 14)[1:-1]
SHALLOWS = 0.02  # between two points on the shore a segment dips a little: this share of the way to the open sea


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Frozen, Summary):
    """`labels[k]` numbers each point's cluster at the width `gammas[k]`, largest cluster first."""

    gammas: tuple[float, ...]
    labels: Array
    solutions: tuple[Solution, ...]

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            (gamma, (2 * gamma) ** -0.5, labels.max() + 1, np.count_nonzero(labels == 0), len(s.support), s.status)
            for gamma, labels, s in zip(self.gammas, self.labels, self.solutions, strict=True)
        ]
        return pd.DataFrame(rows, columns=["gamma", "sigma", "clusters", "largest", "n_support", "status"])

    def _headline(self) -> str:
        return f"Clusters of {self.labels.shape[1]:,} points, from a wide kernel to a narrow one"

    def _table(self) -> pd.DataFrame:
        return self.table


def cluster(X: Any, gammas: Sequence[float] | None = None, nu: float | None = None) -> Clustering:
    """Cluster at each of `gammas`, by default doubling from one island to many.

    With `nu`, that share of the points may fall outside, and each joins its nearest neighbour inside.
    """
    X = as_points(X)
    if X.shape[0] > MOST_POINTS:
        raise InputError(f"Clustering takes at most {MOST_POINTS:,} points. Give a sample.")
    X = dense(X)
    distances = cdist(X, X)
    widths = 2.0 ** np.arange(1, 10) / (distances.max() ** 2 or 1) if gammas is None else np.ravel(gammas)
    if not len(widths):
        raise InputError("gammas is empty. Give some, or None for the default sequence.")
    price = {"C": 1.0} if nu is None else {"nu": nu}
    solutions = tuple(solve(Sphere(kernel=RBF(gamma=gamma), **price), X) for gamma in widths.tolist())
    return Clustering(tuple(widths.tolist()), np.array([_islands(s, X, distances) for s in solutions]), solutions)


def _islands(s: Solution, X: Array, distances: Array) -> Array:
    shore = SHALLOWS * (s.b - 1)  # far from every point, the decision function is b − 1
    inside = np.flatnonzero(s.f >= min(shore, s.f.max()))
    apart, count = distances[np.ix_(inside, inside)], len(inside)
    near = np.argsort(apart, axis=1)[:, : NEIGHBOURS + 1]
    tree = minimum_spanning_tree(sp.csr_array(apart + 1)).nonzero()  # to SciPy, a distance of 0 is no edge
    i, j = np.r_[np.arange(count).repeat(near.shape[1]), tree[0]], np.r_[near.ravel(), tree[1]]
    for t in SAMPLES:
        on_land = (i == j) | (s.decision_function((1 - t) * X[inside[i]] + t * X[inside[j]]) >= min(shore, s.f.max()))
        i, j = i[on_land], j[on_land]
    _, found = connected_components(sp.csr_array((np.ones(len(i)), (i, j)), shape=apart.shape), directed=False)
    found = found[distances[:, inside].argmin(axis=1)]
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
