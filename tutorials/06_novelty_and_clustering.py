# %% [markdown]
# # 6. Novelty and clustering
#
# **We have only seen normal examples. How can we recognize an odd one?**
#
# Enclose the data in the smallest sphere in feature space, and call whatever falls outside it novel. One stray point
# should not inflate the sphere, so we sell slack again:
#
# $$\min_{R^2, c, \xi}\ R^2 + C \sum_i \xi_i \quad \text{subject to} \quad
# \|\phi(x_i) - c\|^2 \le R^2 + \xi_i,\ \xi_i \ge 0.$$
#
# ## The dual
#
# The slacks put each multiplier in $[0, C]$ and drop out, as in lesson 3. What remains of the Lagrangian is
#
# $$R^2 \Big(1 - \sum_i \alpha_i\Big) + \sum_i \alpha_i \|\phi(x_i) - c\|^2.$$
#
# It has a minimum in $R^2$ only if $\sum_i \alpha_i = 1$. The best centre is then the weighted mean
# $c = \sum_i \alpha_i \phi(x_i)$, and expanding the squares gives
#
# $$\max_\alpha\ \sum_i \alpha_i K(x_i, x_i) - \alpha^\top K \alpha \quad \text{subject to} \quad
# 0 \le \alpha_i \le C,\ \sum_i \alpha_i = 1.$$
#
# In words: spread a unit of mass over the points to get the greatest variance. Points inside the sphere get none, and
# points outside get $C$.

# %%
import matplotlib.pyplot as plt
import numpy as np
from course import Exercise
from sklearn.datasets import make_blobs

from svmqp import RBF, Linear, Polynomial, Sphere, cluster, plot, solve

centres = [[0, 0], [3, 0], [1.5, 6]]
X, source = make_blobs(90, centers=centres, cluster_std=0.4, random_state=0)
between = [[1.5, 3]]  # far from every point
ball, islands = (solve(Sphere(nu=0.1, kernel=kernel), X) for kernel in (Linear(), RBF(gamma=0.5)))
_, axes = plt.subplots(1, 2, figsize=(11, 5.5), layout="constrained")
for ax, s in zip(axes, (ball, islands), strict=True):
    plot.solution(s, ax=ax)
    ax.plot(*between[0], "k*", markersize=14)
    print(f"{s.formulation.kernel}: the star is {'normal' if s.predict(between)[0] > 0 else 'novel'}")
plt.show()

# %% [markdown]
# The plain circle accepts the star, although nothing like it has been seen. With the RBF kernel $K(x, x) = 1$, so
#
# $$R^2 - \|\phi(x) - c\|^2 = 2\sum_i \alpha_i K(x_i, x) + \text{a constant}.$$
#
# The sphere, seen from the plane, is a contour of a sum of bumps. It can wrap each group separately.
#
# ## A price that means something
#
# Write $C = 1/(\nu n)$. Each point outside takes $C$ of the unit of mass, so at most $\nu n$ are outside. No support
# vector takes more than $C$, so there are at least $\nu n$ of those:
#
# $$\text{share outside} \le \nu \le \text{share of support vectors}.$$
#
# This is about the training points. A point *on* the sphere helped to put it there, and a new point in such a place may
# well fall outside. So with little data and a small $\nu$, false alarms are a good deal more common than $\nu$.

# %%
X_new, _ = make_blobs(3000, centers=centres, cluster_std=0.4, random_state=1)
nus = np.linspace(0.05, 0.65, 9)
spheres = [solve(Sphere(nu=nu, kernel=RBF(gamma=0.5)), X) for nu in nus]
outside = np.array([np.mean(s.f < -1e-7) for s in spheres])
supporting = np.array([len(s.support) / len(X) for s in spheres])
alarms = np.array([np.mean(s.predict(X_new) < 0) for s in spheres])

_, ax = plt.subplots(layout="constrained")
ax.plot(nus, supporting, "^-", label="support vectors")
ax.plot(nus, nus, "k:", label="ν")
ax.plot(nus, outside, "v-", label="training points outside")
ax.plot(nus, alarms, "o--", label="new normal points outside")
ax.set(xlabel="ν", ylabel="share", title="ν lies between two shares of the training points")
ax.legend()
plt.show()

# %% [markdown]
# ## Islands are clusters
#
# Join two points if the segment between them stays inside the contour, and call each connected group a cluster. We
# never say how many clusters we want, or of what shape. The width of the kernel decides: as it narrows, one island
# becomes two, then three, and at last breaks into fragments.

# %%
found = cluster(X, gammas=[0.02, 0.2, 1, 16])
print(found)
_, axes = plt.subplots(1, 4, figsize=(15, 5.5), layout="constrained")
for level, ax in enumerate(axes):
    plot.clusters(found, level=level, ax=ax)
plt.show()

# %% [markdown]
# The count of support vectors is a warning sign. In the last picture 69 of the 90 points lie on a shore, and the
# contour describes this sample and no longer its source.
#
# ## Exercises
#
# **6.1** On paper: find the multipliers of the smallest circle around (0, 0), (4, 0) and (1, 1), with no slack.

# %%
multipliers = None

first = Exercise(
    "6.1",
    expected=solve(Sphere(C=1), [[0, 0], [4, 0], [1, 1]]).alpha,
    hint="The smallest circle need not pass through all three.",
)
first.check(multipliers)

# %% [markdown]
# **6.2** Compute $\|\phi(z) - c\|^2$ for each row $z$ of `Z`, for any kernel.


# %%
def squared_distance(Z, X, alpha, kernel):
    raise NotImplementedError


curved = solve(Sphere(nu=0.2, kernel=Polynomial(degree=2)), X)
second = Exercise(
    "6.2",
    trial=lambda answer: answer(X_new[:9], X, curved.alpha, Polynomial(degree=2)),
    expected=curved.radius**2 - curved.decision_function(X_new[:9]),
    hint="There are three terms, and K(z, z) is not always 1.",
)
second.check(squared_distance)

# %% [markdown]
# **6.3** With $\nu = 1$, where is the centre of the plain circle? Give it in terms of `X`.

# %%
centre = None

third = Exercise("6.3", expected=solve(Sphere(nu=1), X).center, hint="How many choices of α are feasible?")
third.check(centre)

# %% [markdown]
# ## Worked answers
#
# **6.1** No circle around the first two points is smaller than the one with them as a diameter. Its centre is (2, 0)
# and its radius 2, so (1, 1) is strictly inside and has $\alpha = 0$. The centre is the mean of the other two.

# %%
first.check_worked([0.5, 0.5, 0])

# %% [markdown]
# **6.2** Expand the square: $K(z, z) - 2\sum_i \alpha_i K(x_i, z) + \alpha^\top K \alpha$.


# %%
def worked_squared_distance(Z, X, alpha, kernel):
    return np.diag(kernel(Z, Z)) - 2 * kernel(Z, X) @ alpha + alpha @ kernel(X, X) @ alpha


second.check_worked(worked_squared_distance)

# %% [markdown]
# **6.3** Now $C = 1/n$, and the multipliers can only sum to 1 if each is $1/n$. The centre is the mean. With the RBF
# kernel, the same argument turns the sum of bumps into an ordinary kernel density estimate, up to a constant factor.

# %%
third.check_worked(X.mean(axis=0))
