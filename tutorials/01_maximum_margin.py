# %% [markdown]
# # 1. The maximum margin
#
# **Many lines separate two classes. Which one should we take?**
#
# We have points $x_i$ with labels $y_i = \pm 1$, and will classify by the sign of $f(x) = w \cdot x + b$. Each of the
# three lines below gets all 60 points right, so counting mistakes cannot choose among them.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from course import Exercise
from sklearn.datasets import make_blobs

from svmqp import HardMargin, plot, solve

X, y = make_blobs(60, centers=[[-1.2, -1], [1.2, 1]], cluster_std=0.5, random_state=1)
y = 2 * y - 1
lines = [(np.array([1, 0.1]), -0.1), (np.array([0.4, 1]), 0.1), (np.array([2, 2]), 1.2)]

_, ax = plt.subplots(layout="constrained")
ax.plot(*X[y < 0].T, "s", color="tab:orange", label="y = −1")
ax.plot(*X[y > 0].T, "o", color="tab:blue", label="y = +1")
for (w, b), style in zip(lines, ["-", "--", ":"], strict=True):
    ax.axline((-b / w[0], 0), (0, -b / w[1]), color="black", linestyle=style)
    print(f"w = {w}, b = {b}: {np.sum(y * (X @ w + b) <= 0)} mistakes")
ax.set(aspect="equal", xlabel="$x_1$", ylabel="$x_2$", title="Three lines with no mistakes")
ax.legend()
plt.show()

# %% [markdown]
# ## From a distance to a quadratic program
#
# A line that grazes a point would misclassify it after the slightest nudge. So we ask for the line whose nearest point
# is farthest away. That distance is the **margin**.
#
# Write a point as $x = x_0 + t\,w/\|w\|$, where $x_0$ is its foot on the line and $t$ its signed distance. Since
# $f(x_0) = 0$, we get $f(x) = t\|w\|$. Multiplying by the label makes the distance positive on the correct side:
#
# $$\text{margin}(w, b) = \min_i \frac{y_i f(x_i)}{\|w\|}.$$
#
# This is awkward to maximize, but it has a freedom that we can spend. Multiplying $w$ and $b$ by one positive number
# moves nothing, so choose that number to make $\min_i y_i f(x_i) = 1$. The margin is then $1/\|w\|$, and the widest
# margin has the shortest $w$:
#
# $$\min_{w, b}\ \tfrac12 \|w\|^2 \quad \text{subject to} \quad y_i (w \cdot x_i + b) \ge 1 \text{ for all } i.$$
#
# The constraints do not say that some point has $yf = 1$ exactly. They need not: if none did, we could shrink $w$ and
# $b$ a little and do better. A convex quadratic objective under linear constraints is a **quadratic program**. It has
# no local minima to get stuck in, and cvxpy takes it as written.

# %%
w, b = cp.Variable(2), cp.Variable()
cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cp.multiply(y, X @ w + b) >= 1]).solve()
print(f"w = {w.value.round(4)}, b = {b.value:.4f}")

# %% [markdown]
# `HardMargin` is the same problem. `solve` also checks the answer, in a way that lesson 2 explains.

# %%
s = solve(HardMargin(), X, y)
print(s)
plot.solution(s)
plt.show()

# %% [markdown]
# ## Three points hold the line
#
# The ringed points touch the margin lines $f = \pm 1$. They are the **support vectors**. Every other constraint has
# room to spare, so deleting the other 57 points changes nothing. Deleting a support vector lets the margin widen.

# %%
few = solve(HardMargin(), X[s.support], y[s.support])
print(f"all points:           margin {s.margin:.4f}, w = {s.w.round(4)}")
print(f"support vectors only: margin {few.margin:.4f}, w = {few.w.round(4)}")
widened = [solve(HardMargin(), np.delete(X, i, axis=0), np.delete(y, i)).margin for i in s.support]
print("without each support vector in turn:", np.round(widened, 4))

# %% [markdown]
# ## The same answer from a rubber band
#
# Stretch a band around each class, to get its convex hull. Since $f$ is linear, $f \ge 1$ on all of one hull and
# $f \le -1$ on all of the other. For any $p$ in the first and $q$ in the second, then,
#
# $$2 \le w \cdot (p - q) \le \|w\|\,\|p - q\|,$$
#
# so no margin is more than half the distance between the hulls. The perpendicular bisector of the shortest segment
# between them achieves that half, and so it is our line. This is a first sight of duality: a maximum over lines equals
# a minimum over pairs of points.

# %%
plot.hulls(X, y)
plt.show()

# %% [markdown]
# ## Exercises
#
# Replace each `None` or `raise NotImplementedError` with your answer, and run the cell.
#
# **1.1** Write the margin of any line. It should be negative if the line misclassifies a point.


# %%
def margin_of(w, b, X, y):
    raise NotImplementedError


first = Exercise(
    "1.1",
    trial=lambda answer: [answer(s.w, s.b, X, y), answer(5 * s.w, 5 * s.b, X, y), answer(np.array([0, 2]), 0, X, -y)],
    expected=[s.margin, s.margin, -max(y * X[:, 1])],
    hint="Rescaling w and b must not change it, and the worst point decides.",
)
first.check(margin_of)

# %% [markdown]
# **1.2** On paper: the positive points are (2, 3) and (4, 4), and the negative ones are (0, 1) and (−1, 1). Find the
# maximum margin line, scaled so that the nearest points have $yf = 1$.

# %%
w1_w2_b = None  # a list of three numbers

small = solve(HardMargin(), [[2, 3], [4, 4], [0, 1], [-1, 1]], [1, 1, -1, -1])
second = Exercise("1.2", expected=[*small.w, small.b], hint="Bisect the shortest segment, then fix the scale.")
second.check(w1_w2_b)

# %% [markdown]
# **1.3** Every point $x$ of our 60 is moved to $3x + (10, -4)$. Give the new solution in terms of `s.w` and `s.b`,
# without solving again.

# %%
moved_w1_w2_b = None

moved = solve(HardMargin(), 3 * X + [10, -4], y)
third = Exercise("1.3", expected=[*moved.w, moved.b], hint="Each point keeps its value of f.")
third.check(moved_w1_w2_b)

# %% [markdown]
# ## Worked answers
#
# **1.1** Take the least signed distance. All three lines of the first picture fall short of the optimum.


# %%
def worked_margin_of(w, b, X, y):
    return np.min(y * (X @ w + b)) / np.linalg.norm(w)


first.check_worked(worked_margin_of)
print(np.round([worked_margin_of(w, b, X, y) for w, b in lines], 3), f"against {s.margin:.3f}")

# %% [markdown]
# **1.2** The hulls are two segments, which come closest at (2, 3) and (0, 1). So $w = c\,(1, 1)$. The equations
# $5c + b = 1$ and $c + b = -1$ give $c = 1/2$ and $b = -3/2$. The other two points have $yf = 5/2$ and $3/2$.

# %%
second.check_worked([0.5, 0.5, -1.5])

# %% [markdown]
# **1.3** With $x' = 3x + t$, the old function is $w \cdot (x' - t)/3 + b$. So $w' = w/3$ and $b' = b - w \cdot t/3$,
# and the margin triples. Stretching one feature alone has no such formula: it changes which line is best.

# %%
third.check_worked([*s.w / 3, s.b - s.w @ [10, -4] / 3])
