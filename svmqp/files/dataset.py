"""What reading a data file gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True)
class Layout:
    """The terms of a training file, in which a test file is read. Every field is a plain JSON value."""

    width: int  # the number of features
    columns: tuple[str, ...] | None = None  # their names, if the file has a header
    target: str | None = None  # the target's name
    target_number: int | None = None  # its place among the file's columns, from 1
    dropped: tuple[str, ...] = ()
    dropped_numbers: tuple[int, ...] = ()
    base: int = 1  # the LIBSVM index of the first feature
    labels: tuple[Any, ...] | None = None  # the classes, as the file spells them
    task: str | None = None

    def __post_init__(self) -> None:
        for field in ("columns", "dropped", "dropped_numbers", "labels"):  # JSON gives tuples back as lists
            if (values := getattr(self, field)) is not None:
                object.__setattr__(self, field, tuple(v.item() if isinstance(v, np.generic) else v for v in values))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Points and their targets. It unpacks as `X, y`."""

    X: np.ndarray | csr_array
    y: np.ndarray | None
    layout: Layout

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))
