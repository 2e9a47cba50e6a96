"""Robust FIR synthesis, beside a bounded search over γ with a parametrised, warm-started SCS program."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize_scalar

from lqrcheck.algorithms import robust_fir
from lqrcheck.algorithms.robust._fir import fir_norm
from lqrcheck.families import EXAMPLES
from lqrcheck.linalg import spectral_radius, sqrtm


def random_system(n, d):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(n, n))
    return A / spectral_radius(A), rng.normal(size=(n, d)), np.eye(n), 10 * np.eye(d)


LAPLACIAN = tuple(EXAMPLES["7.1.1"][name] for name in "ABSR")
CASES = {
    "7.1.1-length32": (LAPLACIAN, 0.02, 32),
    "7.1.1-length20-eps0.05": (LAPLACIAN, 0.05, 20),
    "n5-d2-length8": (random_system(5, 2), 0.02, 8),
}


def gamma_search(A, B, S, R, eps, length):
    """Build the program once, and return the function that searches over γ."""
    n, d = B.shape
    size = n * length
    x, u = cp.Variable((n, size)), cp.Variable((d, size))
    gram, squared = cp.Variable((size, size), symmetric=True), cp.Parameter(nonneg=True)
    row, column = np.indices((size, size)).reshape(2, -1)
    lag = column // n - row // n
    target, kept = (row % n) * size + lag * n + column % n, np.flatnonzero(lag >= 0)
    diagonal_sums = sparse.csr_array((np.ones(len(kept)), (target[kept], kept)), shape=(n * size, size**2))
    taps = np.sqrt(2) * eps * cp.vstack([x, u])
    program = cp.Problem(
        cp.Minimize(cp.norm(cp.vstack([sqrtm(S) @ x, sqrtm(R) @ u]), "fro")),
        [
            x[:, :n] == np.eye(n),
            A @ x + B @ u == cp.hstack([x[:, n:], np.zeros((n, n))]),
            diagonal_sums @ cp.vec(gram, order="C") == squared * np.eye(n, size).ravel(),
            cp.bmat([[gram, taps.T], [taps, np.eye(n + d)]]) >> 0,
        ],
    )

    points = {}

    def objective(gamma):
        squared.value = gamma**2
        cost = program.solve(solver="SCS", warm_start=True)
        points[gamma] = cost, taps.value
        return min(cost, 1e6) / (1 - gamma)

    def search():
        best = minimize_scalar(objective, bounds=(0, 1), method="bounded", options={"xatol": 0.01})
        # SCS may miss the constraint by a few percent, so the point is valued at the γ it really has.
        cost, weighted = points[best.x]
        return cost / (1 - fir_norm(weighted.reshape(n + d, length, n).swapaxes(0, 1)))

    return search


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("side", ["ours", "peer"])
@pytest.mark.parametrize("case", CASES)
def test_robust_fir(benchmark, case, side):
    system, eps, length = CASES[case]
    benchmark.group = f"robust FIR, {case}"

    def ours():
        return robust_fir(*system, eps, eps, length=length).objective

    work = ours if side == "ours" else gamma_search(*system, eps, length)
    objective = benchmark.pedantic(work, rounds=5 if side == "ours" else 1, warmup_rounds=1)
    benchmark.extra_info["objective"] = objective
    if side == "peer":
        assert ours() <= objective * (1 + 1e-3)
