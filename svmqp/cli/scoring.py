"""How well a model does on data with known targets."""

from typing import Any

import numpy as np

from svmqp.arrays import Array
from svmqp.formatting import number


def score(task: str, predicted: Array, y: Array | None) -> tuple[dict[str, Any], str]:
    """The figures, and the same in words."""
    n = len(predicted)
    if task == "novelty":
        outside = int((predicted < 0).sum())
        return {"n_points": n, "n_outside": outside}, f"{outside:,} of {n:,} points outside ({outside / n:.2%})"
    if y is None:
        return {"n_points": n}, f"{n:,} points, with no targets to score against"
    if task == "regression":
        rmse, mae = float(np.sqrt(np.mean((predicted - y) ** 2))), float(np.mean(abs(predicted - y)))
        words = f"root mean square error {number(rmse)}, mean absolute error {number(mae)}"
        return {"n_points": n, "rmse": rmse, "mae": mae}, words
    right = int((predicted == y).sum())
    return {"n_points": n, "n_correct": right, "accuracy": right / n}, f"{right}/{n} right ({100 * right / n:.5g}%)"
