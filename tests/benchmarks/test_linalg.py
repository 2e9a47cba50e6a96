"""The equation solvers, accuracy checks included, beside scipy and Slycot."""

import control
import numpy as np
import pytest
import scipy.linalg

from lqrcheck.linalg import dare, dlyap

SIZES = [2, 3, 6, 12, 25, 50, 100]
RICCATI = {
    "ours": dare,
    "scipy": scipy.linalg.solve_discrete_are,
    "slycot": lambda A, B, S, R: control.dare(A, B, S, R, method="slycot")[0],
}
LYAPUNOV = {"ours": dlyap, "scipy": lambda L, M: scipy.linalg.solve_discrete_lyapunov(L.T, M)}

pytestmark = pytest.mark.benchmark(max_time=0.2)


def matrix_with_radius(n, radius):
    A = np.random.default_rng(n).normal(size=(n, n))
    return A * radius / np.abs(np.linalg.eigvals(A)).max()


@pytest.mark.parametrize("solver", RICCATI)
@pytest.mark.parametrize("n", SIZES)
def test_dare(benchmark, n, solver):
    benchmark.group = f"dare, n={n}"
    d = (n + 1) // 2
    problem = matrix_with_radius(n, 1.1), np.random.default_rng(0).normal(size=(n, d)), np.eye(n), np.eye(d)
    expected = dare(*problem)
    np.testing.assert_allclose(benchmark(RICCATI[solver], *problem), expected, atol=1e-8)


@pytest.mark.parametrize("solver", LYAPUNOV)
@pytest.mark.parametrize("n", SIZES)
def test_dlyap(benchmark, n, solver):
    benchmark.group = f"dlyap, n={n}"
    problem = matrix_with_radius(n, 0.9), np.eye(n)
    expected = dlyap(*problem)
    np.testing.assert_allclose(benchmark(LYAPUNOV[solver], *problem), expected, atol=1e-8)
