"""Gramians, against sums taken term by term."""

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lqrcheck import systems
from lqrcheck.errors import InputError, NoSolutionError
from lqrcheck.linalg import is_ball, midpoint, precision, to_balls

A, B = np.array([[0.6, 0.9], [-0.1, 0.4]]), np.array([[0.3], [1.0]])
W = np.array([[2.0, 0.3], [0.3, 1.0]])


@pytest.mark.parametrize("A", [A, 2 * A], ids=["stable", "unstable"])
@pytest.mark.parametrize("steps", [0, 1, 2, 3, 8, 13, 31])
def test_doubling_matches_the_recursion(A, steps):
    P = total = 0 * W
    for _ in range(steps):
        P = A @ P @ A.T + W
        total = total + P
    assert_allclose(systems.gramian(A, W, steps), P)
    assert_allclose(systems.summed_covariances(A, W, steps), total)


def test_long_horizons_reach_the_stationary_covariance():
    limit = control.dlyap(A, 4 * np.eye(2))
    assert_allclose(systems.state_covariance(A, 2), limit)
    assert_allclose(systems.gramian(A, 4 * np.eye(2), 10**18), limit)
    assert_allclose(systems.summed_covariances(A, 4 * np.eye(2), 1e15) / 1e15, limit)


def test_the_controllability_matrix_is_a_root_of_the_gramian():
    assert_allclose(systems.controllability_matrix(A, B, 2), control.ctrb(A, B))
    G, F = systems.controllability_matrix(A, B, 5), systems.controllability_matrix(A, np.eye(2), 5)
    assert_allclose(systems.gramian(A, systems.noise_covariance(B, 2, 3), 5), 4 * F @ F.T + 9 * G @ G.T)


@pytest.mark.parametrize(
    "quantity",
    [
        lambda A: systems.gramian(A, W, 11),
        lambda A: systems.summed_covariances(A, W, 11),
        lambda A: systems.controllability_matrix(A, B, 3),
        lambda A: systems.noise_covariance(B, A[0, 0], A[0, 1]),
        lambda A: systems.state_covariance(A, A[0, 0]),
    ],
)
def test_balls_agree_with_floats(quantity):
    with precision(128):
        enclosure = quantity(to_balls(A))
    assert is_ball(enclosure)
    assert_allclose(midpoint(enclosure), quantity(A))


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("gramian", (A, W, -1), InputError, "steps must be"),
        ("gramian", (A, B, 3), InputError, "W must have shape"),
        ("summed_covariances", (A, W, 2.5), InputError, "steps must be"),
        ("controllability_matrix", (A, B, 0), InputError, "steps must be"),
        ("controllability_matrix", (A, B.T, 2), InputError, "B must have shape"),
        ("noise_covariance", (B, 1, -1), InputError, "sigma_eta must be"),
        ("state_covariance", (2 * A, 1), NoSolutionError, "stable"),
    ],
)
def test_refusals(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(systems, name)(*arguments)
