"""Use stationarity to get rid of the multipliers that a person would not keep.

The Lagrangian ½Σdx² + qᵀx + r − zᵀ(Ax + b) is stationary where dx = Aᵀz − q. Where d > 0 that gives x. Where d = 0
it is an equation in z, such as α + γ = C, which may be solved for a block of z. The block's cone then becomes a
constraint on the rest: γ ≥ 0 becomes α ≤ C.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svmqp.arrays import Array
from svmqp.duality.cone_program import Block, ConeProgram

CANCELLATION = 8 * np.finfo(float).eps
WORST_CONDITION = 1e4  # of the square root of a quad_form's matrix, if it is to be inverted


@dataclass(frozen=True)
class Elimination:
    """Each matrix is an affine function of the survivors: it acts on (z, 1), and ignores the other entries of z."""

    survivors: list[Block]
    pivots: dict[Block, Array]  # for each eliminated block, the entries of x whose equations gave it
    multipliers: sp.csr_array  # (z, 1)
    pull: sp.csr_array  # Aᵀz − q
    equations: Array  # the entries of x whose pull must still be required to vanish


def eliminate(program: ConeProgram) -> Elimination:
    blocks = [block for block in program.blocks if not _is_idle(block, program)]
    m = len(program.b)
    live = np.zeros(m + 1)
    live[np.concatenate([[m], *(block.rows for block in blocks)])] = 1
    multipliers = sp.diags_array(live, format="csr")
    whole_pull = sp.hstack([program.A.T, sp.csr_array(-program.q[:, None])], format="csr")
    unused = program.d == 0
    equations = _substitute(sp.diags_array(unused.astype(float), format="csr") @ whole_pull, multipliers)
    owner = np.repeat(np.arange(len(program.columns)), [len(entries) for _, entries in program.columns])

    pivots = {}
    for block in _candidates(blocks, program):
        if found := _pivot(block, equations, owner):
            pivots[block], inverse = found
            # z ← z − (the solved equations) cancels the block, and leaves what it equals.
            change = sp.eye_array(m + 1, format="csc")[:, block.rows] @ inverse @ equations[pivots[block]]
            rest = np.ones(m + 1)
            rest[block.rows] = 0
            step = sp.csr_array((sp.eye_array(m + 1) - change) @ sp.diags_array(rest))
            unused[pivots[block]] = False
            equations = _substitute(sp.diags_array(unused.astype(float), format="csr") @ equations, step)
            multipliers = _substitute(multipliers, step)
    survivors = [block for block in blocks if block not in pivots]
    return Elimination(survivors, pivots, multipliers, _substitute(whole_pull, multipliers), unused)


def _is_bound(block: Block, program: ConeProgram) -> bool:
    return block.condition.cone == "nonneg" and bool((np.diff(program.A.indptr)[block.rows] == 1).all())


def _is_idle(block: Block, program: ConeProgram) -> bool:
    """Is it a sign constraint like ξ ≥ 0 under a cost ξ², where nothing pulls the other way? Its multiplier is 0."""
    if not _is_bound(block, program) or program.b[block.rows].any():
        return False
    bound = program.A[block.rows]
    entries, sign = bound.indices, np.sign(bound.data)
    if (program.d[entries] == 0).any() or (sign * program.q[entries] > 0).any():
        return False
    signed = sp.coo_array(program.A[:, entries] @ sp.diags_array(sign))
    others = [other for other in program.blocks if other is not block]
    one_sided, two_sided = (
        np.isin(
            signed.coords[0], np.concatenate([[], *(o.rows for o in others if (o.condition.cone == "nonneg") == k)])
        )
        for k in (True, False)
    )
    return bool(one_sided.any() and (signed.data[one_sided] > 0).all() and not two_sided.any())


def _candidates(blocks: list[Block], program: ConeProgram) -> list[Block]:
    """The blocks that may go, in the order to try: the simplest rows first, so that those with the data stay."""
    width = np.diff(program.A.indptr)

    def may_go(block: Block) -> bool:
        if block.condition.origin != "constraint":
            return True
        return _is_bound(block, program) and not (block.condition.label and program.b[block.rows].any())

    def order(block: Block) -> tuple[int, bool, bool, bool]:
        origin = block.condition.origin
        return width[block.rows].max(), origin == "argument", bool(program.b[block.rows].any()), origin == "constraint"

    return sorted(filter(may_go, blocks), key=order)


def _pivot(block: Block, equations: sp.csr_array, owner: Array) -> tuple[Array, sp.csr_array] | None:
    """Equations of one variable that give the whole block, and the inverse of the block's coefficients in them."""
    coefficients = equations[:, block.rows]
    count = np.diff(coefficients.indptr)
    touched = np.flatnonzero(count)
    for variable in np.unique(owner[touched])[::-1]:  # the atoms' variables come last, and are used first
        entries = touched[owner[touched] == variable]
        if len(entries) != len(block.rows):
            continue
        square = coefficients[entries]
        if block.condition.origin == "constraint" and equations[entries][:, :-1].nnz == square.nnz:
            continue  # nothing would be left of the user's constraint but a number
        if square.nnz == len(np.unique(square.indices)) == len(entries):
            return entries, sp.csr_array(square.power(-1).T)
        if block.condition.origin == "quad_form":
            dense = square.toarray()
            if np.linalg.cond(dense / np.linalg.norm(dense, axis=1, keepdims=True)) < WORST_CONDITION:
                return entries, sp.csr_array(np.linalg.inv(dense))
    return None


def _substitute(matrix: sp.csr_array, step: sp.csr_array) -> sp.csr_array:
    """The product. An entry is dropped only if its own terms cancel, never for being small beside other entries."""
    product = matrix @ step
    return sp.csr_array(product.multiply(abs(product) > CANCELLATION * (abs(matrix) @ abs(step))))
