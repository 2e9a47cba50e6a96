"""The algorithms of Chapter 6 reach their exact asymptotic risks, which are derived without simulation."""

import numpy as np
import pytest

from lqrcheck import algorithms as alg

pytestmark = pytest.mark.slow

NOISE = {"sigma_w": 1.3, "sigma_eta": 0.7}


def assert_mean(samples, limit):
    """The tolerance is four standard errors, and the test has the power to see 12%."""
    tolerance = 4 * samples.std() / np.sqrt(len(samples))
    assert samples.mean() == pytest.approx(limit, abs=tolerance)
    assert tolerance < 0.12 * limit


@pytest.mark.parametrize(
    ("estimator", "truth", "options", "limit"),
    [
        (alg.plug_in_value, alg.value_matrix, {"sigma_w": 1.3, "regularization": 1}, 210.00729),
        (alg.lstd, alg.value_matrix, {"sigma_w": 1.3}, 1050.7418),
        (alg.lstdq, alg.q_matrix, {"K_play": [-0.1, -0.2], **NOISE}, 8788.3215),
    ],
)
def test_policy_evaluation(estimator, truth, options, limit):
    system = [[0.6, 0.5], [-0.1, 0.4]], [0.3, 1], [[1, 0.2], [0.2, 2]], 0.5, [0.1, 0.2]
    estimates = estimator(*system, steps=50_000, trials=3500, rng=np.random.default_rng(0), **options)
    assert_mean(50_000 * np.sum((estimates - truth(*system)) ** 2, axis=(1, 2)), limit)


@pytest.mark.parametrize(
    ("optimiser", "options", "rollouts", "limit"),
    [
        (alg.nominal_policy, {"regularization": 1}, 2000, 11.499321),
        (alg.reinforce, {"baseline": "simple", "max_norm": 0.7}, 20_000, 864.70773),
        (alg.reinforce, {"baseline": "value", "max_norm": 0.7}, 20_000, 198.80627),
        (alg.reinforce, {"baseline": "advantage", "max_norm": 0.7}, 20_000, 9.6629305),
    ],
)
def test_policy_optimisation(optimiser, options, rollouts, limit):
    B = np.array([[1, 0.3], [0, 0.8], [0.4, -0.2]])
    A = B @ [[0.3, 0.4, -0.1], [0, 0.2, 0.3]]
    rng = np.random.default_rng(0)
    gains = optimiser(A, B, rollouts=rollouts, horizon=4, trials=1000, rng=rng, **options, **NOISE)
    gaps = alg.finite_horizon_gap(A, B, np.eye(3), np.zeros((2, 2)), gains, horizon=4, sigma_w=1.3)
    assert_mean(rollouts * gaps, limit)
