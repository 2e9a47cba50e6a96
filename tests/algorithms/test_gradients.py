"""The gradient methods against plain NumPy versions that draw the same noise, one trial in each column."""

import numpy as np
import pytest
from numpy.random import default_rng

from lqrcheck import algorithms as alg
from lqrcheck.errors import InputError, NumericalError

B = np.array([[1.0, 0.3], [0.0, 0.8], [0.4, -0.2]])
A = B @ np.array([[0.3, 0.4, -0.1], [0.0, 0.2, 0.3]])
S = np.array([[1.0, 0.2, 0.0], [0.2, 2.0, 0.1], [0.0, 0.1, 0.5]])
R = np.array([[0.5, 0.1], [0.1, 1.5]])
K_0 = np.array([[-0.1, 0.0, 0.1], [0.05, -0.1, 0.0]])
NOISE = {"sigma_w": 1.3, "sigma_eta": 0.7}


def rollout(A, B, K, draws):
    (n, d), x = B.shape, [np.zeros(len(A))]
    eta, w = 0.7 * draws[:, :d], 1.3 * draws[:, d : d + n]
    for t in range(len(draws)):
        x.append(A @ x[t] + B @ (K @ x[t] + eta[t]) + w[t])
    return np.array(x), eta


def reinforce_gradient(A, B, K, draws, baseline):
    (x, eta), L, I = rollout(A, B, K, draws), A + B @ K, np.eye(len(A))
    V, offset, gradient = I, 0.0, 0 * K
    for t in reversed(range(len(draws))):
        mean = L @ x[t] + B @ eta[t]
        q_value = x[t] @ x[t] + mean @ V @ mean + 1.3**2 * np.trace(V) + offset
        V, offset = I + L.T @ V @ L, offset + np.trace(V @ (1.3**2 * I + 0.7**2 * B @ B.T))
        value = x[t] @ V @ x[t] + offset
        weights = {
            "simple": np.sum(x[t + 1 :] ** 2),
            "value": np.sum(x[t:] ** 2) - value,
            "advantage": q_value - value,
        }
        gradient += np.outer(eta[t], x[t]) * weights[baseline] / 0.7**2
    return gradient


def within_ball(K, radius):
    return K * min(1, radius / np.linalg.norm(K))


@pytest.mark.parametrize("baseline", ["simple", "value", "advantage"])
@pytest.mark.parametrize(("A", "B"), [(A, B), (A, B[:, :1]), (A[:2, :2], B.T), (A, B @ B.T + A)])
def test_reinforce_is_the_printed_algorithm(A, B, baseline):
    options = {"horizon": 4, "baseline": baseline, "max_norm": 0.6, "step_size": 0.1, **NOISE}
    gains = alg.reinforce(A, B, rollouts=[1, 5, 12], rng=default_rng(0), trials=3, **options)
    draws, clipped = default_rng(0).standard_normal((12, 4, sum(B.shape), 3)), []
    for trial in range(3):
        K = [0 * B.T]
        for i in range(11):
            step = 0.1 / (i + 1) * reinforce_gradient(A, B, K[i], draws[i, ..., trial], baseline)
            U, singular, Vt = np.linalg.svd(K[i] - step, full_matrices=False)
            K.append(U * np.minimum(singular, 0.6) @ Vt)
            clipped.append(singular[0] > 0.6)
        assert gains[trial] == pytest.approx(np.array(K)[[0, 4, 11]], abs=1e-8)
    assert any(clipped)


@pytest.mark.parametrize("baseline", ["simple", "value"])
def test_policy_gradient_is_the_printed_algorithm(baseline):
    options = {"horizon": 7, "baseline": baseline, "step_size": 2e-3, "max_norm": 0.3, **NOISE}
    gains = alg.policy_gradient(A, B, S, R, K_0, iterations=5, rng=default_rng(0), trials=3, **options)
    draws = default_rng(0).standard_normal((5, 8, 5, 3))
    for trial in range(3):
        K, previous = K_0, 0.0
        for i in range(5):
            x, eta = rollout(A, B, K, draws[i, ..., trial])
            x, eta = x[1:-1], eta[1:]
            u = x @ K.T + eta
            costs = np.sum(x @ S * x, axis=1) + np.sum(u @ R * u, axis=1)
            b = previous if baseline == "simple" else np.sum(x @ alg.value_matrix(A, B, S, R, K) * x, axis=1)
            gradient = eta.T * (costs[::-1].cumsum()[::-1] - b) @ x / (7 * 0.7**2)
            K, previous = within_ball(K - 2e-3 * gradient, 0.3), costs.mean()
        assert gains[trial] == pytest.approx(K)


def test_derivative_free_is_the_printed_algorithm_with_shared_noise():
    options = {"horizon": 7, "step_size": 0.01, "max_norm": 0.3, "sigma_w": 1.3, "sigma_eta": 0.05}
    gains = alg.derivative_free(A, B, S, R, K_0, iterations=5, rng=default_rng(0), trials=3, **options)
    rng, K = default_rng(0), [K_0] * 3

    def cost(K, w):
        x = rollout(A, B, K, np.hstack([np.zeros((7, 2)), w]))[0]
        return np.sum(x @ (S + K.T @ R @ K) * x) / 7

    for _ in range(5):
        xi, w = rng.standard_normal((3, 2, 3)), rng.standard_normal((7, 3, 3))
        for i in range(3):
            slope = (cost(K[i] + 0.05 * xi[i], w[..., i]) - cost(K[i] - 0.05 * xi[i], w[..., i])) / 0.1
            K[i] = within_ball(K[i] - 0.01 * slope * xi[i], 0.3)
    assert gains == pytest.approx(np.array(K))


@pytest.mark.parametrize(
    ("method", "options"),
    [(alg.derivative_free, {"sigma_eta": 0.01}), (alg.policy_gradient, {"baseline": "value"})],
)
def test_every_trial_descends(method, options):
    gains = method(
        A, B, S, R, K_0, iterations=4000, horizon=20, step_size=3e-5, rng=default_rng(0), trials=19, **options
    )
    assert alg.cost_gap(A, B, S, R, gains).max() < alg.cost_gap(A, B, S, R, K_0) / 2


def test_the_value_baseline_is_zero_while_the_gain_does_not_stabilise():
    options = {"iterations": 1, "horizon": 5, "step_size": 1e-4}
    simple, value = (
        alg.policy_gradient(3 * A, B, S, R, K_0, baseline=baseline, rng=default_rng(0), **options)
        for baseline in ("simple", "value")
    )
    assert value == pytest.approx(simple)


def test_sgd_with_harmonic_steps_is_the_running_mean():
    def oracle(theta, rng):
        return theta - rng.standard_normal(theta.shape)

    iterates = alg.projected_sgd(
        oracle, [5, 5], iterations=[0, 3, 9], step_size=lambda t: 1 / t, rng=default_rng(0), trials=4
    )
    draws = default_rng(0).standard_normal((9, 4, 2))
    assert iterates == pytest.approx(np.stack([np.full((4, 2), 5), draws[:3].mean(0), draws.mean(0)], axis=1))


def test_divergence_is_refused():
    with pytest.raises(NumericalError, match="diverged"):
        alg.reinforce(9 * A, B, rollouts=5, horizon=900, baseline="simple", max_norm=1, rng=default_rng(0))
    with pytest.raises(NumericalError, match="diverged"):
        alg.derivative_free(
            A, B, S, R, K_0, iterations=50, horizon=100, step_size=9, sigma_eta=0.1, rng=default_rng(0)
        )


def test_an_unknown_baseline_is_refused():
    with pytest.raises(InputError, match="baseline must be one of simple, value, advantage"):
        alg.reinforce(A, B, rollouts=5, horizon=3, baseline="none", max_norm=1, rng=default_rng(0))
