# %% [markdown]
# # 1. The maximum margin
#
# **Many lines separate two classes. Which one should we take?**
#
# Scale $f(x) = w \cdot x + b$ so that the nearest points have $y f(x) = 1$. They are then $1/\|w\|$ from the line, so
# the widest margin solves
#
# $$\min \tfrac12 \|w\|^2 \quad \text{subject to} \quad y_i (w \cdot x_i + b) \ge 1.$$

# %%
import numpy as np

from svmqp import HardMargin, solve

X = np.array([[3, 3], [4, 3], [1, 1], [0, 1]])
y = np.array([1, 1, -1, -1])
s = solve(HardMargin(), X, y)
print(s)

# %% [markdown]
# Only the points with $\alpha_i > 0$, the support vectors, hold the line in place.
#
# **Exercise.** Work out the margin from the two support vectors alone.

# %%
margin = np.linalg.norm(X[0] - X[2]) / 2
assert np.isclose(margin, s.margin)
