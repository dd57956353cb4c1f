"""How long the explorer takes to follow a drag among 50 points: solving, checking and painting, with no screen."""

import time

import numpy as np
from matplotlib.backend_bases import MouseButton, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from svmqp import SoftMargin
from svmqp.display.explorer.sketch import FORMULATIONS, KERNELS, Sketch
from svmqp.display.explorer.window import Explorer


def drag(formulation: str, kernel: str) -> list[float]:
    """Milliseconds for each of 30 moves."""
    sketch = Sketch(SoftMargin(C=10), *make_moons(50, noise=0.2, random_state=0))
    sketch.chosen = {"formulation": formulation, "kernel": kernel}
    canvas = FigureCanvasAgg(Figure(figsize=(12, 6.75)))
    explorer, times = Explorer(sketch, canvas.figure), []
    canvas.draw()
    pixels = explorer.panels.plane.transData.transform(np.linspace(sketch.points[0], (1.5, 1), 31))
    for kind, pixel in zip(["button_press_event"] + 30 * ["motion_notify_event"], pixels, strict=True):
        began = time.perf_counter()
        canvas.callbacks.process(kind, MouseEvent(kind, canvas, *pixel, MouseButton.LEFT))
        times.append(1000 * (time.perf_counter() - began))
    return times[1:]


if __name__ == "__main__":
    drag("soft, k = 1", "linear")  # loads the compiled code
    print(f"{'ms: median (worst)':20}", *(f"{kernel:>12}" for kernel in KERNELS))
    for formulation in FORMULATIONS:
        runs = [drag(formulation, kernel) for kernel in KERNELS]
        print(f"{formulation:20}", *(f"{np.median(times):.0f} ({max(times):.0f})".rjust(12) for times in runs))
