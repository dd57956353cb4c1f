"""Columns of K for the points whose multipliers keep changing."""

from collections.abc import Callable

import numpy as np

from svmqp.arrays import Array
from svmqp.kernels.base import Rows
from svmqp.kernels.cores import in_blocks

BUDGET = 384 * 2**20  # bytes


class ColumnCache:
    """When it is full, the columns that have waited longest for a use make room."""

    def __init__(self, among: Callable[[Array], Rows], n: int, parallel: bool) -> None:
        self.among, self.parallel, capacity = among, parallel, min(BUDGET // (8 * n), n // 2)
        self.columns = np.empty((capacity, n))  # the system gives memory only to the part that is written
        self.slot, self.owner = np.full(n + 1, -1), np.full(capacity, n)
        self.last_use, self.clock = np.zeros(capacity, int), 0

    def hold(self, used: Array, lasting: Array) -> Array:
        """Compute and keep the `lasting` columns, as far as there is room. Say which of `used` are now here."""
        self.clock += 1
        slots = self.slot[used]
        self.last_use[slots[slots >= 0]] = self.clock
        wanted = used[lasting & (slots < 0)]
        # A column that has sat out three rounds goes before an empty place, so that little memory is touched.
        spare = np.argsort(np.where(self.last_use, self.last_use, self.clock - 2.5), kind="stable")
        spare = spare[self.last_use[spare] < self.clock][: len(wanted)]
        if len(spare):
            new = wanted[: len(spare)]
            against = self.among(new)

            def work(rows: slice) -> None:
                self.columns[spare, rows] = against(rows).T

            in_blocks(work, self.columns.shape[1], len(new), self.parallel)
            self.slot[self.owner[spare]] = -1
            self.slot[new], self.owner[spare], self.last_use[spare] = spare, new, self.clock
        return self.slot[used] >= 0

    def copy_leading(self, points: Array, K: Array) -> int:
        """Fill the rows of K among these points, up to the first point that is not here. Returns how many."""
        slots = self.slot[points]
        known = int(np.append(slots, -1).argmin())

        def work(rows: slice) -> None:
            for slot, row in zip(slots[:known][rows], K[:known][rows], strict=True):
                self.columns[slot].take(points, out=row, mode="clip")  # K is symmetric, so a column is a row

        in_blocks(work, known, len(points), parallel=True)
        return known

    def times(self, held: Array, coefficients: Array) -> Array:
        """One combination of these columns for each row of coefficients."""
        spread = np.zeros((len(coefficients), self.slot[held].max(initial=-1) + 1))
        spread[:, self.slot[held]] = coefficients
        result = np.empty((len(coefficients), self.columns.shape[1]))

        def work(part: slice) -> None:
            for k, row in enumerate(spread):  # one at a time is faster than a product with so few rows
                result[k, part] = row @ self.columns[: len(row), part]

        in_blocks(work, result.shape[1], 64, parallel=True)
        return result
