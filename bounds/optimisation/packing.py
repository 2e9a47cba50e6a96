"""Lemma 6.2.21: the packing number of the n × d matrices with orthonormal columns."""

import math

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import norm

from .. import THESIS

_delta, _distance = sympy.symbols("delta distance", positive=True)
PACKING_ROOT = lq.Formula(1 / _delta)
PROJECTOR_DISTANCE = lq.Formula(2 * _distance, {"distance": r"\|U - W\|_F"})


def log_contraction_volume(rows: int, columns: int) -> float:
    """Return the log of the volume of {X : ‖X‖ ≤ 1} among m × d matrices.

    The volume is π^(md/2) Π_{j=1}^d Γ((j + 1)/2)/Γ((m + j + 1)/2).
    """
    ratios = (math.lgamma((j + 1) / 2) - math.lgamma((rows + j + 1) / 2) for j in range(1, columns + 1))
    return rows * columns / 2 * math.log(math.pi) + math.fsum(ratios)


def log_packing_floor(n: int, d: int, separation: float) -> float:
    """Return a lower bound on the log of the packing number of O(n, d) in the Frobenius norm.

    Stacking (I - XᵀX)^½ on X takes the (n - d) × d contractions into O(n, d), and shortens no distance.
    A maximal packing of the contractions covers them, so it has at least their volume over a ball's.
    """
    k = d * (n - d)
    log_ratio = log_contraction_volume(n - d, d) - log_contraction_volume(k, 1)
    return max(0.0, log_ratio - k * math.log(separation))


_UP: list[float] = [1, 8, 64, 512, 4096]


@lq.rate(
    lq.Family(
        "frames with d ≤ 8 and 2d ≤ n ≤ 2d + 8",
        d=(1, 8),
        spare=(0, 8),
        n=lq.Input(lambda d, spare: 2 * d + spare, (), integer=True),
        delta=lq.inputs.positive(1e-4, 2, default=0.1),
    ),
    along={"d": _UP, "spare": _UP, "delta": [_UP, [1 / x for x in _UP]]},
    id=THESIS.statement("lem-6.2.21"),
    latex=[r"M(O(n, d), \|\cdot\|_F, \delta\sqrt{d})^{1/(d(n-d))} \geq c", PACKING_ROOT],
    reading="Both sides are raised to the power 1/(d(n - d)), so that c is the hidden constant. The measured "
    "side is an explicit lower bound on the packing number, from a ratio of volumes. `spare` is n - 2d.",
    uses=["lem-6.2.21/step-projectors"],
)
def packing(n: int, d: int, delta: float) -> lq.Relation:
    """Orthonormal frames have large packings.

    M counts the most points of O(n, d) that lie δ√d apart, where δ > 0 and d ≤ n/2. c is universal.
    """
    lq.assume(lq.le(2 * d, n), "d ≤ n/2")
    root = math.exp(log_packing_floor(n, d, delta * math.sqrt(d)) / (d * (n - d)))
    return lq.ge(root, PACKING_ROOT(delta=delta))


@lq.claim(
    lq.families.cancelling_pairs(n=(2, 5)).extend(
        "pairs of orthonormal frames with n in (2, 5)",
        other=lq.inputs.perturbation("basis", distance=(1e-4, 1e2), shape=("n", "d")),
        W=lq.Input(lambda other: lq.inputs.orthonormalise(other), ("n", "d")),
    ),
    id=THESIS.step("lem-6.2.21/step-projectors"),
    latex=[r"\|UU^\top - WW^\top\|_F \leq", PROJECTOR_DISTANCE],
    effort=0.05,
)
def projectors(U: np.ndarray, W: np.ndarray) -> lq.Relation:
    """Orthonormal frames U and W are at least half as far apart as their projectors."""
    return lq.le(norm(np.ravel(U @ U.T - W @ W.T)), PROJECTOR_DISTANCE(distance=norm(np.ravel(U - W))))
