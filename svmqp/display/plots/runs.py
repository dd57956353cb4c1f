"""Many solves in one picture: across backends, over the rounds, along C, and over a grid."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from svmqp.auditing.compare import Comparison
from svmqp.display.plots import style
from svmqp.display.plots.style import BLUE, GREY, INK, ORANGE, RED, axes, finish, key, words
from svmqp.formatting import number
from svmqp.learning.tuning import Tuning
from svmqp.solving.path import Path
from svmqp.solving.solution import Solution

FLOOR = 1e-16  # where 0 stands on a logarithmic axis


def comparison(c: Comparison, ax: Axes | None = None) -> Axes:
    """A row a run: its gap before and after polishing, its distance from the best answer, and the verdict."""
    style.require(c, Comparison, "compare")
    ax, table = axes(ax), c.table
    rows, spread = np.arange(len(table)), 1.0 if c.best is None else np.ptp(c.best.f) or 1.0
    before, after, apart = (
        abs(table[name].to_numpy(float) / unit).clip(FLOOR, 10)
        for name, unit in (("gap_before", 1), ("gap", 1), ("decision_distance", spread))
    )
    before = np.where(np.isnan(before), after, before)
    for row in rows[(table["solver"].factorize()[0] % 2).astype(bool)]:
        ax.axhspan(row - 0.5, row + 0.5, color="#f0f0f0", linewidth=0, zorder=0)
    ax.hlines(rows, after, before, color=GREY, linewidth=1)
    ax.scatter(before, rows, s=70, facecolors="white", edgecolors=INK, label="gap before polishing", zorder=2)
    ax.scatter(after, rows, s=32, color=BLUE, edgecolors=INK, linewidths=0.5, label="final gap", zorder=3)
    ax.scatter(apart, rows, s=130, marker="|", color=RED, linewidths=2, label="f(x) against the best", zorder=4)
    ax.set(xscale="log", xlim=(FLOOR / 5, 50), ylim=(len(rows) - 0.5, -0.5))
    ax.set_yticks(rows, [f"{words(row['solver'], 16)}, {row['side']}" for row in c.rows], parse_math=False)
    verdicts = ax.secondary_yaxis("right")
    verdicts.set_yticks(rows, table["verdict"])
    for label in verdicts.get_yticklabels():
        label.set_fontweight("normal" if label.get_text() == "optimal" else "bold")
    return finish(ax, c._headline(), f"relative error (0 is drawn at {FLOOR:g})", "")


def history(s: Solution, ax: Axes | None = None) -> Axes:
    """The primal and dual bounds closing on the optimum, round by round, and their gap on a scale of its own."""
    style.require(s, Solution, "solve (for many classes, take one of .solutions)")
    ax, (primal, dual, gap, _) = axes(ax), s.bounds.T
    rounds, primal = np.arange(1, len(primal) + 1), np.where(np.isfinite(primal), primal, np.nan)
    ax.fill_between(rounds, dual, primal, color=style.tint(GREY), linewidth=0)
    ax.plot(rounds, primal, color=ORANGE, marker="v", markeredgecolor=INK, linestyle="--", label="primal, from above")
    ax.plot(rounds, dual, color=BLUE, marker="^", markeredgecolor=INK, label="dual, from below")
    if (dual > 0).all() and np.nanmax([*primal, 0]) > 20 * dual.min():
        ax.set_yscale("log")
    right = ax.twinx()
    right.semilogy(rounds, np.maximum(abs(gap), FLOOR), color=INK, linestyle=":", marker=".", linewidth=1)
    right.set(ylabel="relative gap", ylim=(FLOOR / 5, 20))
    key(ax, "gap (right scale)", color=INK, linestyle=":", marker=".", linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    course = (
        f"after {len(rounds)} rounds"
        if rounds[1:].size
        else "in one step\nFor many small steps, solve with solver='smo' and raw=True"
    )
    return finish(ax, f"The two bounds: {s.status} {course}", "round", "objective")


def path(p: Path, ax: Axes | None = None) -> Axes:
    """Each point's multiplier along C, with a tick for each breakpoint. Over a wide range of C, as a share of C."""
    style.require(p, Path, "path")
    ax, wide = axes(ax), p.knots[-1] > 30 * p.knots[0]
    C = np.union1d(p.knots, np.geomspace(p.knots[0], p.knots[-1], 200))
    assert p.data.classes is not None
    for k, name in enumerate(style.class_names(p.data.classes)):
        alphas = p.alphas[:, (p.data.y == 2 * k - 1) & p.alphas.any(axis=0)].T
        lines = [np.column_stack([C, np.interp(C, p.knots, alpha) / (C if wide else 1)]) for alpha in alphas]
        look: dict[str, Any] = {"color": style.colour(k), "linestyle": "-" if k else "--"}
        ax.add_collection(LineCollection(lines, linewidth=1.3 if p.data.n < 150 else 0.5, label=name, **look))
    ticks: dict[str, Any] = {"marker": "|", "linestyle": "", "color": INK, "transform": ax.get_xaxis_transform()}
    ax.plot(p.breakpoints, 0 * p.breakpoints + 0.015, label=f"breakpoints ({len(p.breakpoints):,})", **ticks)
    ax.set(xscale="log" if wide else "linear", xlim=p.knots[[0, -1]])
    ax.autoscale_view(scalex=False)
    return finish(ax, "The path: one line for each point's multiplier", "C", "α / C" if wide else "α")


def tuning(t: Tuning, ax: Axes | None = None) -> Axes:
    """The error over the grid, with the choice boxed. Past two parameters, each cell is the best over the others."""
    style.require(t, Tuning, "tune")
    ax, names = axes(ax), sorted(t.parameters, key=lambda name: t.table[name].astype(str).nunique() == 1)
    table = t.table.sort_values([name for name in names if t.table[name].dtype.kind in "if"])
    shown = table.assign(**{name: [_value(value) for value in table[name].tolist()] for name in names})
    down, across = (shown[name].unique().tolist() for name in (names * 2)[:2])
    if len(names) == 1:
        ax.plot(shown["error"].to_numpy(), color=BLUE, marker="o", markeredgecolor=INK)
        chosen = down.index(_value(t.parameters[names[0]]))
        ax.scatter(chosen, t.error, s=220, marker="s", facecolors="none", edgecolors=INK, linewidths=2, label="chosen")
        ax.set_xticks(range(len(shown)), shown[names[0]], parse_math=False)
        return finish(ax, f"Best of {len(shown)} settings: {number(t.error, 3)}", names[0], t.measure)
    errors = shown.groupby(names[:2])["error"].min().unstack().loc[down, across].to_numpy()
    image = ax.imshow(errors, cmap="cividis_r", origin="lower", aspect="auto")
    for (i, j), error in np.ndenumerate(errors if errors.size <= 150 else np.empty((0, 0))):
        shade = "white" if image.norm(error) > 0.5 else INK
        ax.text(j, i, number(float(error), 3), ha="center", va="center", fontsize=8, color=shade)
    i, j = (values.index(_value(t.parameters[name])) for values, name in zip((down, across), names, strict=False))
    ax.add_patch(Rectangle((j - 0.5, i - 0.5), 1, 1, fill=False, edgecolor=INK, linewidth=2.5, clip_on=False))
    ax.set_xticks(range(len(across)), across, parse_math=False, rotation=45 * (len(across) > 7))
    ax.set_yticks(range(len(down)), down, parse_math=False)
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=t.measure)
    others = f", each cell at its best {' and '.join(names[2:])}" if names[2:] else ""
    return finish(ax, f"Best of {len(shown)} settings (boxed){others}", names[1], names[0])


def _value(value: Any) -> str:
    if isinstance(value, int | float):
        return number(float(value), 4)
    return words(value.describe() if hasattr(value, "describe") else value, 60)
