# %% [markdown]
# # 5. Regression
#
# **Can a curve, like a boundary, rest on just a few of the points?**
#
# In least squares every point pulls on the fit. The classifier was sparse because its loss is flat beyond the margin,
# where a point pulls on nothing. So we give regression a flat part too. A residual $r = y - f(x)$ costs
# $\max(0, |r| - \varepsilon)$, which is nothing inside a **tube** of half-width $\varepsilon$.

# %%
import matplotlib.pyplot as plt
import numpy as np
from course import Exercise

from svmqp import RBF, EpsilonSVR, plot, solve

plot.losses("regression")
plt.show()

# %% [markdown]
# ## The primal and its dual
#
# A point can leave the tube on either side, so it gets two slacks and two constraints:
#
# $$\min\ \tfrac12\|w\|^2 + C \sum_i (\xi_i + \xi_i^*) \quad \text{subject to} \quad
# -\varepsilon - \xi_i^* \le y_i - f(x_i) \le \varepsilon + \xi_i, \quad \xi_i, \xi_i^* \ge 0.$$
#
# Let $\alpha_i$ be the price of being above the tube, $\alpha_i^*$ that of being below, and
# $\beta_i = \alpha_i - \alpha_i^*$. As in lesson 3, the terms in the slacks vanish and leave both prices in $[0, C]$.
# The rest of the Lagrangian is
#
# $$\tfrac12\|w\|^2 + \sum_i \beta_i \big(y_i - w \cdot \phi(x_i) - b\big)
# - \varepsilon \sum_i (\alpha_i + \alpha_i^*).$$
#
# Minimizing over $b$ and $w$ gives $\sum_i \beta_i = 0$ and $w = \sum_i \beta_i \phi(x_i)$ once more. If
# $\varepsilon > 0$, then $\alpha_i$ and $\alpha_i^*$ are never both positive at the optimum, for lowering both would
# keep $\beta_i$ and raise the objective. So their sum is $|\beta_i|$, and the dual is
#
# $$\max_\beta\ y^\top \beta - \varepsilon \sum_i |\beta_i| - \tfrac12 \beta^\top K \beta \quad \text{subject to} \quad
# |\beta_i| \le C,\ \sum_i \beta_i = 0.$$
#
# The kink of $|\beta_i|$ is what holds many multipliers at exactly zero. By complementary slackness, $\beta = 0$ inside
# the tube, $\beta = C$ above it and $\beta = -C$ below. Only on its edges can $\beta$ lie between.

# %%
x = np.linspace(0, 6, 40)
y = np.sin(x) + np.random.default_rng(0).normal(0, 0.15, 40)
kernel = RBF(gamma=0.5)
s = solve(EpsilonSVR(C=1, epsilon=0.15, kernel=kernel), x, y)
print(s)
_, axes = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
plot.solution(s, ax=axes[0])
plot.kkt(s, ax=axes[1])
plt.show()

# %% [markdown]
# ## What the tube buys
#
# With no tube, all 40 points are support vectors. One about as wide as the noise, whose standard deviation is 0.15,
# needs under a third of them and follows the true sine almost as closely. One that is much too wide flattens the
# curve, since the objective wants the smallest $w$ that fits.

# %%
by_tube = [solve(EpsilonSVR(C=1, epsilon=epsilon, kernel=kernel), x, y) for epsilon in (0, 0.15, 0.7)]
_, axes = plt.subplots(1, 3, figsize=(15, 4.5), sharey=True, layout="constrained")
for ax, fit in zip(axes, by_tube, strict=True):
    plot.solution(fit, ax=ax)
    error = np.sqrt(np.mean((fit.f - np.sin(x)) ** 2))
    print(f"ε = {fit.formulation.epsilon:<4}: {len(fit.support):2} support vectors, {error:.3f} from the sine (RMS)")
plt.show()

# %% [markdown]
# ## A wild measurement
#
# Raise a point that is already above the tube. Its $\beta$ stays at $C$, every KKT condition still holds, and so the
# curve does not move *at all*. With squared slacks, `p=2`, we have $\beta = 2C\xi$ above the tube, and the curve chases
# the point.

# %%
wild = np.argmax(y - s.f)
y_wild = y + 4 * (np.arange(40) == wild)
shifts = []
_, axes = plt.subplots(1, 2, figsize=(11, 4.5), sharey=True, layout="constrained")
for ax, p in zip(axes, (1, 2), strict=True):
    svm = EpsilonSVR(C=1, epsilon=0.15, p=p, kernel=kernel)
    before, after = solve(svm, x, y), solve(svm, x, y_wild)
    shifts.append(abs(after.f - before.f).max())
    print(f"p = {p}: the point has β = {after.beta[wild]:.2f}, and the curve moves by up to {shifts[-1]:.3f}")
    plot.solution(after, ax=ax)
plt.show()

# %% [markdown]
# ## Exercises
#
# **5.1** Write each point's loss, for `p=1`.


# %%
def tube_loss(y, f, epsilon):
    raise NotImplementedError


first = Exercise(
    "5.1",
    trial=lambda answer: [fit.norm**2 / 2 + np.sum(answer(y, fit.f, fit.formulation.epsilon)) for fit in by_tube],
    expected=[fit.objective for fit in by_tube],
    hint="Count from the edge of the tube, on both sides.",
)
first.check(tube_loss)

# %% [markdown]
# **5.2** On paper: fit a line to $(0, 0)$ and $(2, 3)$, with $\varepsilon = 1/2$ and a $C$ so large that no slack is
# used. Find $w$, $b$, and the second point's $\beta$.

# %%
w_b_beta = None

two = solve(EpsilonSVR(C=100, epsilon=0.5), [0, 2], [0, 3])
second = Exercise("5.2", expected=[*two.w, two.b, two.beta[1]], hint="Take the flattest line whose tube holds both.")
second.check(w_b_beta)

# %% [markdown]
# **5.3** With $\varepsilon = 0$, `p=2` and no bias, the dual has no constraints left. Derive it, and find $\beta$ with
# `np.linalg.solve`.


# %%
def ridge(K, y, C):
    raise NotImplementedError


third = Exercise(
    "5.3",
    trial=lambda answer: answer(kernel(x[:, None], x[:, None]), y, 3),
    expected=solve(EpsilonSVR(C=3, epsilon=0, p=2, bias="none", kernel=kernel), x, y).beta,
    hint="Squared slacks take Σβ²/(4C) from the dual. Set its gradient to zero.",
)
third.check(ridge)

# %% [markdown]
# ## Worked answers
#
# **5.1** At most one of a point's two slacks is positive, and this is their sum.

# %%
first.check_worked(lambda y, f, epsilon: np.maximum(0, abs(y - f) - epsilon))

# %% [markdown]
# **5.2** The flattest line passes $1/2$ above the first point and $1/2$ below the second, so $b = 1/2$ and $w = 1$.
# Then $w = 0\,\beta_1 + 2\beta_2$ gives $\beta_2 = 1/2$. It is positive, as it must be on the tube's upper edge.

# %%
second.check_worked([1, 0.5, 0.5])

# %% [markdown]
# **5.3** The dual is $y^\top\beta - \frac12\beta^\top K\beta - \beta^\top\beta/(4C)$, whose gradient vanishes where
# $(K + I/(2C))\,\beta = y$. This is kernel ridge regression. It has a closed form, and has lost the sparsity.

# %%
third.check_worked(lambda K, y, C: np.linalg.solve(K + np.eye(len(y)) / (2 * C), y))
