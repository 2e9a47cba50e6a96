"""The LQR optimum, against python-control."""

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lqrcheck.linalg import is_ball, midpoint, precision, to_balls
from lqrcheck.systems import Optimum, optimal_loop

A, B = np.array([[1.05, 0.5], [-0.1, 0.4]]), np.array([[0.3], [1.0]])
S, R = np.array([[2.0, 0.3], [0.3, 1.0]]), np.array([[0.7]])


@pytest.mark.parametrize("kind", [np.asarray, to_balls])
def test_the_optimum_matches_python_control(kind):
    gain, V, _ = control.dlqr(A, B, S, R)
    L = A - B @ gain
    peak = control.norm(control.ss(L, np.eye(2), np.eye(2), np.zeros((2, 2)), True), "inf")
    expected = {"V": V, "K": -gain, "L": L, "curvature": R + B.T @ V @ B, "resolvent": peak}
    with precision(128):
        optimum = Optimum(kind(A), B, S, R)
        for name, value in expected.items():
            assert is_ball(getattr(optimum, name)) == (kind is to_balls)
            assert_allclose(midpoint(getattr(optimum, name)), value, rtol=1e-5)
        assert_allclose(midpoint(optimal_loop(kind(A), B, S, R)), L)


def test_scalars_are_matrices():
    golden = (1 + 5**0.5) / 2
    assert_allclose(Optimum(1, 1, 1, 1).V, [[golden]])
    assert_allclose(optimal_loop(1, 1, 1, 1), [[2 - golden]])
