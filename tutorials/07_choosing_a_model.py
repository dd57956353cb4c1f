# %% [markdown]
# # 7. Choosing a model
#
# **Which C and which kernel width? And how good will the result be on digits that we have not seen?**
#
# scikit-learn comes with 1,797 handwritten digits of 8 × 8 pixels. We train on 400, and put the rest away until every
# choice has been made. The pixels share one unit, so we only divide by their maximum of 16. Features in different units
# would need `tune(..., scale="standard")`, which learns the scaling inside each fold.

# %%
import matplotlib.pyplot as plt
import numpy as np
from course import Exercise
from sklearn.datasets import load_digits
from sklearn.model_selection import PredefinedSplit, cross_val_score, train_test_split
from sklearn.svm import SVC

from svmqp import RBF, SoftMargin, generalization, leave_one_out, loo_bound, plot, solve, solve_multiclass, tune

images, digits = load_digits(return_X_y=True)
X, X_test, digit, digit_test = train_test_split(images / 16, digits, train_size=400, stratify=digits, random_state=0)
y, y_test = digit == 8, digit_test == 8


def gallery(rows, titles, heading):
    figure, axes = plt.subplots(1, len(rows), figsize=(len(rows), 1.7), layout="constrained")
    for ax, row, title in zip(axes, rows, titles, strict=True):
        ax.imshow(row.reshape(8, 8), cmap="gray_r")
        ax.set(title=title, xticks=[], yticks=[])
    figure.suptitle(heading)
    plt.show()


gallery(X[:10], digit[:10], "Ten of the training digits")
print(f"Always saying 'not an 8' is wrong for {y.mean():.2%} of the training digits.")

# %% [markdown]
# ## Cross-validation
#
# Begin with one question: is it an 8? Training error cannot choose a model, since lesson 4's narrowest kernel made it
# zero. An honest error must be measured on points that the fit never saw. So split the training set into **folds**,
# predict each fold from the others, and count the mistakes. $C$ and $\gamma$ act together and by factors, so we try all
# pairs on a geometric grid.

# %%
grid = {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.04, 0.16, 0.64, 2.56]}
found = tune(SoftMargin(kernel=RBF()), X, y, grid, folds=3)
print(found)
plot.tuning(found)
plt.show()

# %% [markdown]
# The smallest $C$ and the largest $\gamma$ both score 9.75 %, which is no better than always saying no.
#
# Do not read much into the winner. A count of mistakes among $n$ independent points is binomial, so an error rate $e$
# has a standard error of $\sqrt{e(1 - e)/n}$. For the best cell's 2.75 % that is 0.8 %, a rough guide since folds share
# their training data. Two of its neighbours are within that. And the least of twenty noisy numbers tends to flatter,
# which is why we keep a test set.
#
# ## What one fit can tell us
#
# With $n$ folds, cross-validation is called **leave-one-out**. It seems to need $n$ fits. But remove a point with
# $\alpha_i = 0$, and the other multipliers still meet the KKT conditions. The same $f$ is optimal, and it gets that
# point right. Hence
#
# $$\text{leave-one-out errors} \le \text{number of support vectors}.$$
#
# Joachims sharpened this, for solutions with a free multiplier. Removing a point can only do harm in proportion to its
# $\alpha_i$, and he showed that it can become an error only if
#
# $$2\alpha_i R^2 + \xi_i \ge 1, \qquad R^2 \ge K(x, x) - K(x, z) \text{ for all training points } x, z.$$
#
# Vapnik's VC bound is of another kind: it limits the true error rate, from the ratio of the data's radius to the
# margin. It holds for every distribution, and pays for that. Here the true leave-one-out count is 11, Joachims allows
# 62, there are 98 support vectors, and the VC bound is over 90 %.

# %%
s = found.solution
bounds, left_out = generalization(s), leave_one_out(s)
print(bounds, left_out, sep="\n")

# %% [markdown]
# A loose bound could still be a good guide, if it were lowest in the right place. Along $C = 10$, neither is. The count
# of support vectors favours a wider kernel than cross-validation does. Joachims's bound is lowest for the narrowest,
# which always says no: there it is tight, and elsewhere it is loose by more than the kernels differ.

# %%
machines = [solve(SoftMargin(C=10, kernel=RBF(gamma=gamma)), X, y) for gamma in grid["gamma"]]
_, ax = plt.subplots(layout="constrained")
ax.loglog(grid["gamma"], [len(m.support) / len(X) for m in machines], "^:", label="support vectors")
ax.loglog(grid["gamma"], [loo_bound(m) / len(X) for m in machines], "s--", label="Joachims's bound")
ax.loglog(grid["gamma"], found.table.query("C == 10")["error"], "o-", label="cross-validation")
ax.set(xlabel="γ", ylabel="share of the training points", title="Two bounds and an estimate, at C = 10")
ax.legend()
plt.show()

# %% [markdown]
# ## Ten classes, and the test
#
# To name the digit, train ten machines, each for one digit against the rest, and take the largest $f$. (The other
# scheme, `"ovo"`, lets a machine for each of the 45 pairs vote.) To save time we reuse the parameters chosen for the 8.
# Now, and only once, we open the test set.

# %%
many = solve_multiclass(found.best, X, digit, scheme="ovr")
guess = many.predict(X_test)
wrong = np.flatnonzero(guess != digit_test)
print(f"8 against the rest: {np.mean(s.predict(X_test) != y_test):.1%} test error")
print(f"all ten digits: {len(wrong)} of {len(X_test)} wrong, or {len(wrong) / len(X_test):.1%}")
gallery(X_test[wrong[:10]], [f"{digit_test[i]} as {guess[i]}" for i in wrong[:10]], "The first ten mistakes")

# %% [markdown]
# The test error for the 8 is 1.2 %, below the estimate. Each fold's machine had only two thirds of the data, and that
# handicap, with chance, outweighed the flattery.
#
# ## Exercises
#
# **7.1** Write cross-validation. `fold[i]` is the number of point $i$'s fold. Return the share of the points that are
# predicted wrongly when their fold is held out.


# %%
def cross_validate(svm, X, y, fold):
    raise NotImplementedError


fold = np.arange(len(X)) % 4
first = Exercise(
    "7.1",
    trial=lambda answer: answer(SoftMargin(C=10, kernel=RBF(gamma=0.04)), X, y, fold),
    expected=1 - cross_val_score(SVC(C=10, gamma=0.04), X, y, cv=PredefinedSplit(fold)).mean(),
    hint="No point may help to train the machine that predicts it.",
)
first.check(cross_validate)

# %% [markdown]
# **7.2** Count the points that Joachims's bound suspects. Take the least $R^2$ that the Gram matrix allows.


# %%
def suspects(alpha, slack, K):
    raise NotImplementedError


second = Exercise(
    "7.2",
    trial=lambda answer: [answer(m.alpha, m.slack, m.formulation.kernel(X, X)) for m in machines],
    expected=[loo_bound(m) for m in machines],
    hint="For a wide RBF kernel, R² is well under 1.",
)
second.check(suspects)

# %% [markdown]
# **7.3** A classifier's error is about 2 %. How many test points bring the standard error down to 0.1 %?

# %%
test_points = None

third = Exercise(
    "7.3",
    trial=lambda n: np.sqrt(0.02 * 0.98 / n) / 0.001,
    expected=1,
    hint="Solve the formula for the standard error for n.",
)
third.check(test_points)

# %% [markdown]
# ## Worked answers
#
# **7.1** Each point is predicted once, by the machine that did not see it.


# %%
def worked_cross_validate(svm, X, y, fold):
    mistakes = 0
    for k in np.unique(fold):
        held = fold == k
        mistakes += np.sum(solve(svm, X[~held], y[~held]).predict(X[held]) != y[held])
    return mistakes / len(y)


first.check_worked(worked_cross_validate)

# %% [markdown]
# **7.2** The diagonal of an RBF Gram matrix is constant, so $R^2$ is its largest entry less its smallest.

# %%
second.check_worked(lambda alpha, slack, K: np.sum(2 * alpha * (K.max() - K.min()) + slack >= 1))

# %% [markdown]
# **7.3** $n = 0.02 \times 0.98 / 0.001^2 = 19{,}600$. Our 1,397 test digits give a standard error of about 0.4 %.

# %%
third.check_worked(19_600)
