import math

import numpy as np
import pytest
import scipy.linalg

from lqrcheck import systems
from lqrcheck.algorithms import value_iteration
from lqrcheck.errors import InputError, NoSolutionError
from lqrcheck.linalg import dare, is_ball, lqr_gain, midpoint, precision, to_balls

A = np.array([[0.6, 0.5], [-0.1, 0.4]])
B = np.array([[0.3], [1.0]])
S = np.array([[1.0, 0.2], [0.2, 2.0]])
R = np.array([[0.5]])
K = np.array([[0.1, 0.2]])
UNSTABLE = np.array([[2.0, 2.0]])


def test_value_and_q_matrices_solve_the_bellman_equation():
    V, Q = systems.value_matrix(A, B, S, R, K), systems.q_matrix(A, B, S, R, K)
    policy = np.vstack([np.eye(2), K])
    assert V == pytest.approx(scipy.linalg.solve_discrete_lyapunov((A + B @ K).T, S + K.T @ R @ K))
    assert policy.T @ Q @ policy == pytest.approx(V)
    assert systems.greedy_gain(Q, 2) == pytest.approx(-np.linalg.solve(R + B.T @ V @ B, B.T @ V @ A))


def test_average_cost_is_the_stationary_stage_cost():
    P = systems.stationary_covariance(A, B, K, sigma_w=1.3)
    assert systems.average_cost(A, B, S, R, K, sigma_w=1.3) == pytest.approx(np.trace(P @ (S + K.T @ R @ K)))
    assert systems.average_cost(A, B, S, R, UNSTABLE) == math.inf


def test_stationary_covariance_includes_exploration():
    P, L = systems.stationary_covariance(A, B, K, sigma_w=1.3, sigma_eta=0.7), A + B @ K
    assert P == pytest.approx(L @ P @ L.T + 1.3**2 * np.eye(2) + 0.7**2 * B @ B.T)


def test_cost_gap_is_the_difference_of_costs_and_batches():
    gap = systems.average_cost(A, B, S, R, K, sigma_w=1.3) - 1.3**2 * np.trace(dare(A, B, S, R))
    assert systems.cost_gap(A, B, S, R, K, sigma_w=1.3) == pytest.approx(gap)
    gains = np.array([[K, UNSTABLE, K * np.nan]])
    assert systems.cost_gap(A, B, S, R, gains, sigma_w=1.3) == pytest.approx(
        np.array([[gap, np.inf, np.inf]])
    )


def test_cost_gap_stays_quadratic_below_the_round_off_of_the_cost():
    small, tiny = (systems.cost_gap(A, B, S, R, lqr_gain(A, B, S, R) + step * K) for step in (1e-5, 1e-10))
    assert tiny / small * 1e10 == pytest.approx(1, rel=1e-3)


def test_finite_horizon_cost_and_gap_match_the_covariance_recursion():
    gains, expected = np.array([K, UNSTABLE]), []
    for gain in gains:
        P, total, L = np.zeros((2, 2)), 0.0, A + B @ gain
        for _ in range(4):
            total += np.trace(P @ (S + gain.T @ R @ gain))
            P = L @ P @ L.T + 1.3**2 * np.eye(2)
        expected.append(total + np.trace(P @ S))
    best = 1.3**2 * np.trace(value_iteration(A, B, S, R, S, iterations=3).sum(axis=0))
    assert systems.finite_horizon_cost(A, B, S, R, gains, horizon=4, sigma_w=1.3) == pytest.approx(expected)
    assert systems.finite_horizon_gap(A, B, S, R, gains, horizon=4, sigma_w=1.3) + best == pytest.approx(
        expected
    )


def test_a_finite_horizon_cost_that_overflows_is_infinite():
    assert systems.finite_horizon_cost(A, B, S, R, UNSTABLE * [1, -9], horizon=1000) == math.inf


def test_finite_horizon_gap_resolves_a_tiny_error_without_input_cost():
    gap = systems.finite_horizon_gap(B @ K, B, np.eye(2), 0, (1e-10 - 1) * K, horizon=4)
    assert gap * 1e20 == pytest.approx(3 * np.sum((B @ K) ** 2), rel=1e-4)


def test_certainty_equivalence_batches_and_marks_unstabilisable_models():
    gains = systems.certainty_equivalence([[A, 3 * A]], [[B, 0 * B]], S, R)
    assert gains[0, 0] == pytest.approx(systems.certainty_equivalence(A, B, S, R))
    assert gains[0, 0] == pytest.approx(lqr_gain(A, B, S, R))
    assert np.isnan(gains[0, 1]).all()


@pytest.mark.parametrize(
    "quantity",
    [
        systems.q_matrix,
        systems.average_cost,
        systems.cost_gap,
        lambda A, B, S, R, K: systems.stationary_covariance(A, B, K, sigma_w=S[0, 1], sigma_eta=R[0, 0]),
        lambda A, B, S, R, K: systems.certainty_equivalence(A, B, S, R),
        lambda *system: systems.finite_horizon_cost(*system, horizon=3),
        lambda *system: systems.finite_horizon_gap(*system, horizon=3),
    ],
)
def test_deterministic_functions_run_on_balls(quantity):
    with precision(200):
        enclosure = quantity(*map(to_balls, (A, B, S, R, K)))
    assert is_ball(enclosure)
    assert midpoint(enclosure) == pytest.approx(quantity(A, B, S, R, K), rel=1e-10)


def test_scalars_and_flat_vectors_are_accepted():
    assert systems.value_matrix(A, B.ravel(), S, 0.5, K.ravel()) == pytest.approx(
        systems.value_matrix(A, B, S, R, K)
    )


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"K": K.T}, InputError, "K must have shape"),
        ({"B": np.ones((3, 1))}, InputError, "B must have shape"),
        ({"A": A * np.nan}, InputError, "A must be finite"),
        ({"S": A}, InputError, "S is not symmetric"),
        ({"R": -R}, InputError, "R is not positive semidefinite"),
        ({"K": UNSTABLE}, NoSolutionError, "K does not stabilise"),
    ],
)
def test_errors_name_the_matrix(change, error, message):
    with pytest.raises(error, match=message):
        systems.value_matrix(**{"A": A, "B": B, "S": S, "R": R, "K": K} | change)
