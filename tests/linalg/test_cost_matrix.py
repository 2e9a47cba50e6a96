"""The one check on costs."""

import numpy as np
import pytest

from lqrcheck.errors import InputError
from lqrcheck.linalg import dare, to_balls
from lqrcheck.linalg.arguments import cost_matrix

I = np.eye(2)


@pytest.mark.parametrize(
    "M",
    [
        0 * I,
        np.ones((3, 3)),
        np.diag([1e-320, 0]),
        np.diag([1e300, -1e291]),
        np.array([[1, 1e-8], [0, 1]]),
        np.diag([1.0] + [0] * 99) - 1e-9 * np.triu(np.ones((100, 100)), 1),
    ],
)
def test_round_off_is_accepted(M):
    for given in (M, M.tolist(), to_balls(M)):
        symmetric = cost_matrix(given, "S")
        assert symmetric.dtype == float
        np.testing.assert_array_equal(symmetric, M / 2 + M.T / 2)


def test_precision_admits_float32():
    factor = np.random.default_rng(0).standard_normal((6, 2))
    M = (factor @ factor.T).astype(np.float32)
    M[0, 1] *= 1 + 1e-6
    np.testing.assert_allclose(cost_matrix(M, "S", precision=1e-5), M, rtol=1e-5)
    with pytest.raises(InputError, match="S is not"):
        cost_matrix(M, "S")
    with pytest.raises(InputError, match="precision must be"):
        cost_matrix(M, "S", precision=-1)


@pytest.mark.parametrize(
    ("M", "message"),
    [
        ([[1, 1e-6], [0, 1]], r"S is not symmetric: replace it with \(S \+ Sᵀ\)/2"),
        (np.diag([1, -1e-6]), "S is not positive semidefinite: raise its eigenvalue -1e-06 to 0"),
        (1e-200 * np.array([[1, 2], [2, 1]]), "S is not positive semidefinite"),
        ([[1, np.nan], [0, 1]], "S must be finite"),
        (np.diag([np.inf, 1]), "S must be finite"),
        (np.ones((2, 3)), "S must (be square|have shape)"),
    ],
)
def test_the_solver_makes_the_same_refusals(M, message):
    with pytest.raises(InputError, match=message):
        cost_matrix(M, "S")
    with pytest.raises(InputError, match=message):
        dare(I, I, M, I)
