# %% [markdown]
# # 2. Duality and the KKT conditions
#
# **Someone hands you a line, and says that no other has a wider margin. How could they prove it?**
#
# Any feasible $(w, b)$ shows that the optimum of lesson 1's problem, the **primal**, is at most $\frac12\|w\|^2$. A
# proof also needs a bound from below.
#
# ## Bounds from below
#
# Give each constraint a price $\alpha_i \ge 0$, and form the **Lagrangian**
#
# $$L(w, b, \alpha) = \tfrac12\|w\|^2 - \sum_i \alpha_i \big(y_i (w \cdot x_i + b) - 1\big).$$
#
# At a feasible point each bracket is at least 0, so $L \le \frac12\|w\|^2$ there. The minimum of $L$ over *all* $w$ and
# $b$ is lower still, and that minimum is easy to find. $L$ is linear in $b$, so it falls without limit unless the slope
# is zero. In $w$ it is a bowl, with its bottom where the gradient vanishes:
#
# $$\sum_i \alpha_i y_i = 0, \qquad w = \sum_i \alpha_i y_i x_i.$$
#
# Put these into $L$. The term in $b$ goes, and $\sum_i \alpha_i y_i\, w \cdot x_i = \|w\|^2$, which leaves
# $\sum_i \alpha_i - \frac12\|w\|^2$. With $\beta_i = y_i\alpha_i$ and $K_{ij} = x_i \cdot x_j$, the search for the best
# such bound is the **dual**:
#
# $$\max_\alpha\ D(\alpha) = \sum_i \alpha_i - \tfrac12 \beta^\top K \beta \quad \text{subject to} \quad
# \alpha \ge 0,\ \sum_i \beta_i = 0.$$
#
# We have shown **weak duality**: every feasible dual value is at most every feasible primal value. For a convex
# quadratic program that has a solution, the two optima are equal. That is **strong duality**, which we take on trust.
#
# Try two points on a line, $x = 0$ with $y = -1$ and $x = 2$ with $y = +1$. The constraints $b \le -1$ and
# $2w + b \ge 1$ can both hold just when $w \ge 1$. The equality makes both multipliers one number, and
# $D = 2\alpha - 2\alpha^2$.

# %%
import matplotlib.pyplot as plt
import numpy as np
from course import Exercise
from sklearn.datasets import make_blobs

from svmqp import HardMargin, explain, plot, solve, verify

ws, alphas = np.linspace(1, 1.5), np.linspace(0, 1)
_, (left, right) = plt.subplots(1, 2, figsize=(8, 3.5), sharey=True, layout="constrained")
left.plot(ws, ws**2 / 2)
left.set(xlabel="feasible w", ylabel="objective", title="The primal stays above ½")
right.plot(alphas, 2 * alphas - 2 * alphas**2)
right.set(xlabel="feasible α", title="The dual stays below ½")
for ax, best in [(left, 1), (right, 0.5)]:
    ax.axhline(0.5, color="grey", linestyle=":")
    ax.plot(best, 0.5, "ko")
plt.show()

# %% [markdown]
# The pair $w = 1$, $\alpha = 1/2$ is the proof that we asked for: both give $1/2$, so neither can be improved. The same
# happens with lesson 1's 60 points, where the primal has 3 variables and the dual has 60.

# %%
X, y = make_blobs(60, centers=[[-1.2, -1], [1.2, 1]], cluster_std=0.5, random_state=1)
y = 2 * y - 1
primal, s = solve(HardMargin(), X, y, side="primal"), solve(HardMargin(), X, y, side="dual")
print(f"primal {primal.objective:.8f}, dual {s.objective:.8f}")

# %% [markdown]
# ## When the bounds meet
#
# Take a feasible $(w, b)$ and a feasible $\alpha$, and write $v = \sum_i \beta_i x_i$. Expanding the right side below,
# and using $\sum_i \beta_i = 0$, confirms that
#
# $$\tfrac12\|w\|^2 - D(\alpha) = \tfrac12\|w - v\|^2 + \sum_i \alpha_i \big(y_i f(x_i) - 1\big).$$
#
# No term on the right is negative, so the gap is zero exactly when every one of them is. With feasibility, that gives
# the **Karush-Kuhn-Tucker (KKT) conditions**:
#
# | Condition | Says |
# |---|---|
# | primal feasibility | $y_i f(x_i) \ge 1$ |
# | dual feasibility | $\alpha_i \ge 0$ and $\sum_i \beta_i = 0$ |
# | stationarity | $w = \sum_i \beta_i x_i$ |
# | complementary slackness | for each point, $\alpha_i = 0$ or $y_i f(x_i) = 1$ |
#
# The last one explains the support vectors: only a point on the margin can have a say in $w$. Checking the four takes
# arithmetic and no solver. It is what svmqp does before it calls an answer `optimal`.

# %%
print(s.kkt)

# %% [markdown]
# Plot $\alpha$ against $yf$, and an optimal answer lies on an L: up the wall at $yf = 1$, or along the floor. On the
# right we keep the multipliers and add 0.4 to $b$. The line still separates the classes, but every support vector has
# left the wall.

# %%
shifted = verify(HardMargin(), X, y, alpha=s.alpha, b=s.b + 0.4)
print(shifted.findings[0].message)
_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
plot.kkt(s, ax=left)
plot.kkt(shifted, ax=right)
plt.show()

# %% [markdown]
# ## A multiplier is a price
#
# Ask point $i$ for $y_i f(x_i) \ge 1 + \delta$, and $L$ gains the term $\alpha_i \delta$. So $\alpha_i$ is the rate at
# which the optimum rises as that one constraint tightens. Likewise, moving $x_i$ a distance $\delta$ straight towards
# the other class takes $\delta\|w\|$ from its $yf$, and should cost about $\alpha_i \delta \|w\|$.

# %%
delta = 1e-5
for i in [*s.support, np.argmax(y * s.f)]:
    nudged = X.copy()
    nudged[i] -= delta * y[i] * s.w / s.norm
    rate = (solve(HardMargin(), nudged, y).objective - s.objective) / (delta * s.norm)
    print(f"point {i:2}: α = {s.alpha[i]:.4f}, measured price = {abs(rate):.4f}")

# %% [markdown]
# ## A whole problem by hand
#
# On paper, one guesses the support vectors, solves the equations $y_i f(x_i) = 1$ and $\sum_i \beta_i = 0$ for them,
# and then checks the inequalities. `explain` writes out a solution in fractions, for any small problem that you set.

# %%
print(explain(HardMargin(), [[2, 3], [4, 4], [0, 1], [-1, 1]], [1, 1, -1, -1]))

# %% [markdown]
# ## Exercises
#
# **2.1** Write the dual objective $D(\alpha)$.


# %%
def dual_objective(alpha, X, y):
    raise NotImplementedError


first = Exercise(
    "2.1",
    trial=lambda answer: [answer(s.alpha, X, y), answer(2 * s.alpha, X, y), answer(s.alpha / 2, X, y)],
    expected=[s.objective, 0, 0.75 * s.objective],
    hint="The quadratic term has a half, and uses β = yα.",
)
first.check(dual_objective)

# %% [markdown]
# **2.2** A dual solver returns only the optimal $\alpha$. Recover $b$, which the dual never mentions.


# %%
def bias_from(alpha, X, y):
    raise NotImplementedError


second = Exercise(
    "2.2",
    trial=lambda answer: [answer(s.alpha, X, y), answer(s.alpha, X, -y), answer(s.alpha, X + 5, y)],
    expected=[s.b, -s.b, s.b - 5 * s.w.sum()],
    hint="Which points are sure to have yf = 1?",
)
second.check(bias_from)

# %% [markdown]
# **2.3** On paper: (0, 0) is negative, and (2, 0) and (0, 1) are positive. Find the three multipliers, in that order.

# %%
multipliers = None

third = Exercise(
    "2.3",
    expected=solve(HardMargin(), [[0, 0], [2, 0], [0, 1]], [-1, 1, 1]).alpha,
    hint="Guess that all three lie on the margin. Find w and b first.",
)
third.check(multipliers)

# %% [markdown]
# ## Worked answers
#
# **2.1** $\beta^\top K \beta$ is $\|X^\top \beta\|^2$, so there is no need to form $K$.


# %%
def worked_dual_objective(alpha, X, y):
    w = X.T @ (y * alpha)
    return alpha.sum() - w @ w / 2


first.check_worked(worked_dual_objective)

# %% [markdown]
# **2.2** By complementary slackness a point with $\alpha_i > 0$ has $f(x_i) = y_i$. The largest multiplier is the
# safest choice, since rounding cannot have made it out of a zero.


# %%
def worked_bias_from(alpha, X, y):
    i = np.argmax(alpha)
    return y[i] - X[i] @ X.T @ (y * alpha)


second.check_worked(worked_bias_from)

# %% [markdown]
# **2.3** With all three on the margin, $b = -1$ and $w = (1, 2)$. Stationarity reads
# $(1, 2) = \alpha_2 (2, 0) + \alpha_3 (0, 1)$, and the equality gives $\alpha_1 = \alpha_2 + \alpha_3$. None is
# negative, so the guess was right.

# %%
third.check_worked([2.5, 0.5, 2])
