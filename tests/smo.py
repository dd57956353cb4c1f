"""Small solvers as students write them, and the bugs that they have."""

import random

import numpy as np

import svmqp
from svmqp import RBF, Linear, Polynomial


def smo(K, y, C, *, steps=20_000, tol=1e-3, clip="right"):
    """SMO on the most violating pair, for a Gram matrix K."""
    alpha, asked = np.zeros(len(y)), y.astype(float)
    for _ in range(steps):
        up, down = np.where(y > 0, alpha < C, alpha > 0), np.where(y > 0, alpha > 0, alpha < C)
        i, j = np.where(up, asked, -np.inf).argmax(), np.where(down, asked, np.inf).argmin()
        if asked[i] - asked[j] < tol:
            break
        if y[i] != y[j]:
            L, H = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
        else:
            L, H = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
        L, H = {"none": (-np.inf, np.inf), "box": (0, C), "each": (0, C)}.get(clip, (L, H))
        new_j = min(max(alpha[j] - y[j] * (asked[i] - asked[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12), L), H)
        new_i = alpha[i] + y[i] * y[j] * (alpha[j] - new_j)
        if clip == "each":
            new_i = min(max(new_i, 0), C)
        new_i, new_j = (0 if abs(a) < 1e-12 else C if abs(a - C) < 1e-12 else a for a in (new_i, new_j))
        asked -= y[i] * (new_i - alpha[i]) * K[i] + y[j] * (new_j - alpha[j]) * K[j]
        alpha[i], alpha[j] = new_i, new_j
    return alpha, (asked[i] + asked[j]) / 2


def ascent(K, y, C):
    """One multiplier at a time, which ignores the equality."""
    alpha, Q = np.zeros(len(y)), K * np.outer(y, y)
    for _ in range(100_000):
        gradient = 1 - Q @ alpha
        push = np.where(gradient > 0, gradient * (alpha < C), -gradient * (alpha > 0))
        if push[i := push.argmax()] < 1e-3:
            break
        alpha[i] = min(max(alpha[i] + gradient[i] / Q[i, i], 0), C)
    return alpha


def simplified(X, y, C, kernel, *, passes=5, tol=1e-3, seed=0):
    """The simplified SMO of Stanford's CS229: a random second index, and b from the last pair."""
    n, K, choose = len(y), kernel(X, X), random.Random(seed)
    alpha, b, quiet = np.zeros(n), 0.0, 0
    while quiet < passes:
        quiet += 1
        for i in range(n):
            Ei = K[i] @ (alpha * y) + b - y[i]
            if not ((y[i] * Ei < -tol and alpha[i] < C) or (y[i] * Ei > tol and alpha[i] > 0)):
                continue
            j = (i + choose.randrange(1, n)) % n
            Ej, ai, aj = K[j] @ (alpha * y) + b - y[j], alpha[i], alpha[j]
            L, H = (max(0, aj - ai), min(C, C + aj - ai)) if y[i] != y[j] else (max(0, ai + aj - C), min(C, ai + aj))
            eta = 2 * K[i, j] - K[i, i] - K[j, j]
            if L == H or eta >= 0:
                continue
            alpha[j] = min(max(aj - y[j] * (Ei - Ej) / eta, L), H)
            if abs(alpha[j] - aj) < 1e-5:
                continue
            alpha[i] += y[i] * y[j] * (aj - alpha[j])
            di, dj = y[i] * (alpha[i] - ai), y[j] * (alpha[j] - aj)
            b1, b2 = b - Ei - di * K[i, i] - dj * K[i, j], b - Ej - di * K[i, j] - dj * K[j, j]
            b = b1 if 0 < alpha[i] < C else b2 if 0 < alpha[j] < C else (b1 + b2) / 2
            quiet = 0
    return alpha, b


def right(X, y, C, kernel):
    return smo(kernel(X, X), y, C)


def afterwards(change):
    """The right multipliers, with `change(alpha, b, y, asked)` applied. `asked` is each point's y − w·φ(x)."""

    def fit(X, y, C, kernel):
        alpha, b = right(X, y, C, kernel)
        return change(alpha, b, y, y - kernel(X, X) @ (alpha * y))

    return fit


def altered(cost=lambda C, n: C, gram=lambda K, C: K, **options):
    return lambda X, y, C, kernel: smo(gram(kernel(X, X), C), y, cost(C, len(y)), **options)


def squared_slacks(share):
    return altered(lambda C, n: np.inf, lambda K, C: K + np.eye(len(K)) * share / C)


def with_kernel(mistaken):
    return lambda X, y, C, kernel: right(X, y, C, mistaken(kernel))


def penalized(X, y, C, kernel):
    alpha = ascent(kernel(X, X) + 1, y, C)
    return alpha, alpha @ y


def unsquared(kernel):
    return lambda A, B: np.exp(-kernel.gamma * np.linalg.norm(A[:, None] - B[None], axis=2))


BUGS = {
    "returns yα": ("signed-alpha", afterwards(lambda alpha, b, y, asked: (y * alpha, b))),
    "returns −b": ("bias-sign", afterwards(lambda alpha, b, y, asked: (alpha, -b))),
    "b from all support vectors": ("bias-averaged", afterwards(lambda a, b, y, asked: (a, asked[a > 1e-5].mean()))),
    "b from all points": ("bias-averaged", afterwards(lambda alpha, b, y, asked: (alpha, asked.mean()))),
    "b = 0": ("bias", afterwards(lambda alpha, b, y, asked: (alpha, 0.0))),
    "never steps": ("all-zero", altered(steps=1, tol=10)),
    "stops after 8 steps": ("unconverged", altered(steps=8)),
    "stops at a violation of 0.3": ("unconverged", altered(tol=0.3)),
    "no clipping": ("box", altered(clip="none", steps=300)),
    "L = 0 and H = C": ("box", altered(clip="box", steps=300)),
    "clips each α on its own": ("equality", altered(clip="each", steps=300)),
    "no upper bound": ("box", altered(lambda C, n: np.inf, steps=3000)),
    "no equality": ("equality", lambda X, y, C, kernel: (ascent(kernel(X, X), y, C), 0.0)),
    "K + 1 and no equality": ("penalized-bias", penalized),
    "C/2": ("other-C", altered(lambda C, n: C / 2)),
    "2C": ("other-C", altered(lambda C, n: 2 * C)),
    "C/n": ("other-C", altered(lambda C, n: C / n)),
    "nC": ("other-C", altered(lambda C, n: C * n)),
    "0.7C": ("other-C", altered(lambda C, n: 0.7 * C)),
    "squared slacks": ("other-k", squared_slacks(0.5)),
    "squared slacks with ½": ("other-k", squared_slacks(1)),
    "no ½ in the dual": ("other-kernel", altered(gram=lambda K, C: 2 * K)),
    "always linear": ("other-kernel", with_kernel(lambda kernel: Linear())),
}
KERNEL_BUGS = {
    "γ taken for σ": (RBF, with_kernel(lambda kernel: RBF(sigma=kernel.gamma))),
    "no 2 in 2σ²": (RBF, with_kernel(lambda kernel: RBF(gamma=2 * kernel.gamma))),
    "γ = 0.37 always": (RBF, with_kernel(lambda kernel: RBF(gamma=0.37))),
    "distance not squared": (RBF, with_kernel(unsquared)),
    "polynomial without + 1": (Polynomial, with_kernel(lambda kernel: Polynomial(degree=kernel.degree, coef0=0))),
}


def problems(count=30):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        n, d = rng.integers(20, 50), rng.integers(2, 5)
        y = np.where(np.arange(n) < n * rng.uniform(0.3, 0.6), 1.0, -1.0)
        X = rng.normal(size=(n, d)) * 0.7 + 0.4 * y[:, None] + rng.uniform(-0.7, 0.7, d)
        kernel = [Linear(), RBF(gamma=rng.uniform(0.2, 1.5)), Polynomial(degree=2)][seed % 3]
        yield X, y, float(rng.choice([0.2, 1, 3])), kernel


def is_wrong(X, y, C, kernel, alpha, b):
    """By the textbook conditions, without the package: does it miss them by over 1 %?"""
    margin = y * (kernel(X, X) @ (alpha * y) + b)
    off = np.concatenate([(1 - margin)[alpha < 0.99 * C], (margin - 1)[alpha > 0.01 * alpha.max()]])
    worst = max(off.max(), -alpha.min() / C, alpha.max() / C - 1, abs(alpha @ y) / C)
    return worst > 0.01


def trial(name):
    """For one bug: the answers that are wrong, and how many are rejected, named first, and named at all."""
    kind, fit = KERNEL_BUGS.get(name) or BUGS[name]
    code = "other-kernel" if name in KERNEL_BUGS else kind
    wrong = rejected = first = either = 0
    for X, y, C, kernel in problems():
        if name in KERNEL_BUGS and not isinstance(kernel, kind):
            continue
        alpha, b = fit(X, y, C, kernel)
        if is_wrong(X, y, C, kernel, alpha, b):
            report = svmqp.verify(svmqp.SoftMargin(C=C, kernel=kernel), X, y, alpha=alpha, b=b)
            wrong, rejected = wrong + 1, rejected + (not report.ok)
            found = [finding.code for finding in report.findings]
            first, either = first + (code in found[:1]), either + (code in found)
    return code, wrong, rejected, first, either


if __name__ == "__main__":
    for bug in BUGS | KERNEL_BUGS:
        print("| {} | `{}` | {} | {} | {} | {} |".format(bug, *trial(bug)))
