# %% [markdown]
# # 3. Soft margins
#
# **The classes overlap. What should a mistake cost?**
#
# If one point lies in both convex hulls, a separating $f$ would have to be both positive and negative there. So the
# hard margin has no solution, and svmqp gives that point as the proof.

# %%
import matplotlib.pyplot as plt
import numpy as np
from course import Exercise
from sklearn.datasets import make_blobs

from svmqp import HardMargin, NotSeparableError, Precomputed, SoftMargin, path, plot, solve

X, y = make_blobs(60, centers=[[-1.2, -1], [1.2, 1]], cluster_std=1.2, random_state=1)
y = 2 * y - 1
try:
    solve(HardMargin(), X, y)
except NotSeparableError as error:
    print(error)
plot.hulls(X, y)
plt.show()

# %% [markdown]
# ## Slack, at a price
#
# Let each point fall short of the margin by a **slack** $\xi_i$, and charge for it:
#
# $$\min_{w, b, \xi}\ \tfrac12\|w\|^2 + C \sum_i \xi_i^k \quad \text{subject to} \quad
# y_i f(x_i) \ge 1 - \xi_i,\ \xi_i \ge 0.$$
#
# The cheapest slack is $\xi_i = \max(0, 1 - y_i f(x_i))$. So this is a penalty on $w$ plus a **loss** for each point:
# the hinge for $k = 1$, and the squared hinge for $k = 2$. A misclassified point has $\xi \ge 1$, so either loss is a
# convex upper bound on the count of mistakes, which is itself hard to minimize.

# %%
plot.losses()
plt.show()

# %% [markdown]
# A small $C$ buys a wide margin with a lot of slack. As $C$ goes from 0.01 to 100, the margin here narrows from 2.11 to
# 0.31, and the support vectors drop from 42 to 7.

# %%
by_price = [solve(SoftMargin(C=C), X, y) for C in (0.01, 1, 100)]
_, axes = plt.subplots(1, 3, figsize=(15, 5), layout="constrained")
for ax, s in zip(axes, by_price, strict=True):
    plot.solution(s, ax=ax)
    print(f"C = {s.formulation.C:<4}: margin {s.margin:.2f}, {len(s.support)} support vectors")
plt.show()

# %% [markdown]
# ## Two duals
#
# The Lagrangian is lesson 2's plus some terms in $\xi$, so $w = \sum_i \beta_i x_i$ and $\sum_i \beta_i = 0$ as before.
#
# **For $k = 1$**, with a multiplier $\mu_i \ge 0$ for $\xi_i \ge 0$, the new terms are $(C - \alpha_i - \mu_i)\,\xi_i$.
# They have a minimum only if $\alpha_i + \mu_i = C$, and then they vanish. The dual is the old one, in a **box**:
#
# $$\max_\alpha\ \sum_i \alpha_i - \tfrac12 \beta^\top K \beta \quad \text{subject to} \quad
# 0 \le \alpha_i \le C,\ \sum_i \beta_i = 0.$$
#
# Complementary slackness now also says $(C - \alpha_i)\,\xi_i = 0$, so a point has one of three roles:
#
# | Multiplier | Place |
# |---|---|
# | $\alpha = 0$ | $yf \ge 1$ |
# | $0 < \alpha < C$, called *free* | $yf = 1$ |
# | $\alpha = C$ | $yf \le 1$ |
#
# **For $k = 2$** a negative slack would only cost more, so we can drop $\xi_i \ge 0$. The new terms are
# $C\xi_i^2 - \alpha_i\xi_i$. They are least at $\xi_i = \alpha_i/(2C)$, where they come to $-\alpha_i^2/(4C)$:
#
# $$\max_\alpha\ \sum_i \alpha_i - \tfrac12 \beta^\top K \beta - \sum_i \frac{\alpha_i^2}{4C}
# \quad \text{subject to} \quad \alpha \ge 0,\ \sum_i \beta_i = 0.$$
#
# There is no ceiling now, and a support vector has $yf = 1 - \alpha/(2C)$. In the KKT picture, $k = 1$ is a step and
# $k = 2$ is a ramp. Each is $C$ times the steepness of its loss.

# %%
hinge, squared = solve(SoftMargin(C=1, k=1), X, y), solve(SoftMargin(C=1, k=2), X, y)
_, axes = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
plot.kkt(hinge, ax=axes[0])
plot.kkt(squared, ax=axes[1])
plt.show()

# %% [markdown]
# ## One bad label
#
# Add a negative point at (6, 0), deep in positive country. With $k = 1$ its multiplier stops at $C$. With $k = 2$ the
# multiplier grows with the slack, and the boundary turns further.

# %%
turns = []
_, axes = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
for ax, clean in zip(axes, [hinge, squared], strict=True):
    spoiled = solve(clean.formulation, np.vstack([X, [6, 0]]), np.append(y, -1))
    turns.append(np.degrees(np.arccos(clean.w @ spoiled.w / (clean.norm * spoiled.norm))))
    print(f"k = {clean.formulation.k}: the outlier has α = {spoiled.alpha[-1]:.2f}, and w turns by {turns[-1]:.0f}°")
    plot.solution(spoiled, ax=ax)
plt.show()

# %% [markdown]
# ## Every C at once
#
# Take $k = 1$, and suppose that we know each point's role. The multipliers at a bound are 0 or $C$. The free ones and
# $b$ solve $f(x_i) = y_i$ and $\sum_i \beta_i = 0$, a linear system whose right side is linear in $C$. So $\alpha$
# moves along a straight line until some point changes its role: the **path** is piecewise linear in $C$.

# %%
p = path(SoftMargin(), X, y, C=(0.01, 100))
print(f"{len(p.breakpoints)} breakpoints. The last events:\n{p.events.tail(4)}")
print("read off the path:", p.at(1).w, " solved afresh:", hinge.w)
plot.path(p)
plt.show()

# %% [markdown]
# If no multiplier is free, no equation fixes $b$, and a whole interval can be optimal. For $x = \pm 1$ and $C = 1/4$,
# both points are inside the margin. Raising $b$ takes as much slack from one as it adds to the other.

# %%
print("b is anywhere in", solve(SoftMargin(C=0.25), [-1, 1], [-1, 1]).b_interval)

# %% [markdown]
# ## Exercises
#
# **3.1** Write the primal objective as a function of $w$ and $b$ alone.


# %%
def objective(w, b, X, y, C, k):
    raise NotImplementedError


machines = [*by_price, squared]
first = Exercise(
    "3.1",
    trial=lambda answer: [answer(s.w, s.b, X, y, s.formulation.C, s.formulation.k) for s in machines],
    expected=[s.objective for s in machines],
    hint="A point beyond the margin has no slack, and earns no refund.",
)
first.check(objective)

# %% [markdown]
# **3.2** The dual for $k = 2$ is a *hard* margin's dual with another matrix in place of $K$. Which matrix? The check
# hands yours to `HardMargin`, and compares the multipliers.


# %%
def hardened(K, C):
    raise NotImplementedError


second = Exercise(
    "3.2",
    trial=lambda answer: solve(HardMargin(kernel=Precomputed()), answer(X @ X.T, 3), y).alpha,
    expected=solve(SoftMargin(C=3, k=2), X, y).alpha,
    hint="α² = β², so the last term can join the quadratic form. Mind its half.",
)
second.check(hardened)

# %% [markdown]
# **3.3** On paper: $x = -2$ is negative and $x = 2$ is positive. At what $C$ is the path's only breakpoint?

# %%
breakpoint_C = None

third = Exercise(
    "3.3",
    expected=path(SoftMargin(), [-2, 2], [-1, 1]).breakpoints[0],
    hint="Find the hard margin's α. When does it fit in the box?",
)
third.check(breakpoint_C)

# %% [markdown]
# ## Worked answers
#
# **3.1** Put in the cheapest slacks.


# %%
def worked_objective(w, b, X, y, C, k):
    return w @ w / 2 + C * np.sum(np.maximum(0, 1 - y * (X @ w + b)) ** k)


first.check_worked(worked_objective)

# %% [markdown]
# **3.2** $\sum_i \alpha_i^2/(4C) = \frac12 \beta^\top \beta/(2C)$, so the matrix is $K + I/(2C)$. It is as if each
# point had a private feature of size $1/\sqrt{2C}$, and with those any labels can be separated.

# %%
second.check_worked(lambda K, C: K + np.eye(len(K)) / (2 * C))

# %% [markdown]
# **3.3** The two multipliers are equal and $w = 4\alpha$, so $D = 2\alpha - 8\alpha^2$, which peaks at $1/8$. Hence
# $\alpha = \min(C, 1/8)$. From there on, the soft margin is the hard one.

# %%
third.check_worked(1 / 8)
