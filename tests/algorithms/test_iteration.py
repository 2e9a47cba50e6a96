import numpy as np
import pytest

from lqrcheck import algorithms as alg
from lqrcheck.linalg import dare, is_ball, lqr_gain, midpoint, precision, to_balls

A = np.array([[0.6, 0.5], [-0.1, 0.4]])
B = np.array([[0.3], [1.0]])
S = np.array([[1.0, 0.2], [0.2, 2.0]])
R = np.array([[0.5]])
K = np.array([[0.1, 0.2]])


def test_policy_and_value_iteration_reach_the_optimum():
    gains = alg.policy_iteration(A, B, S, R, K, iterations=6)
    assert gains[1] == pytest.approx(alg.greedy_gain(alg.q_matrix(A, B, S, R, K), 2))
    assert gains[-1] == pytest.approx(lqr_gain(A, B, S, R))
    assert alg.value_iteration(A, B, S, R, 0 * S, iterations=60)[-1] == pytest.approx(dare(A, B, S, R))


def test_approximate_policy_iteration_uses_the_callers_estimate():
    gains = alg.approximate_policy_iteration(lambda K: alg.q_matrix(A, B, S, 9 * R, K), K, iterations=6)
    assert gains[-1] == pytest.approx(lqr_gain(A, B, S, 9 * R))


@pytest.mark.parametrize(("iterate", "start"), [(alg.policy_iteration, K), (alg.value_iteration, S)])
def test_iterations_run_on_balls(iterate, start):
    with precision(200):
        enclosure = iterate(*map(to_balls, (A, B, S, R, start)), iterations=2)
    assert is_ball(enclosure)
    assert midpoint(enclosure) == pytest.approx(iterate(A, B, S, R, start, iterations=2), rel=1e-10)
