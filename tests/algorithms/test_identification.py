"""The streaming estimators draw the noise that `simulate` draws, so most comparisons are exact."""

import tracemalloc

import numpy as np
import pytest
from numpy.random import default_rng

from lqrcheck import algorithms as alg
from lqrcheck.errors import InputError, NumericalError

A = np.array([[0.6, 0.5, 0.0], [-0.1, 0.4, 0.2], [0.1, 0.0, -0.3]])
B = np.array([[1.0, 0.3], [0.0, 0.8], [0.4, -0.2]])
K = np.array([[-0.2, 0.1, 0.0], [0.1, -0.3, 0.2]])
NOISE = {"sigma_w": 1.3, "sigma_u": 0.7}


def ridge(x, u, weight=0.0):
    Z = np.concatenate([x[..., :-1, :], u], axis=-1).reshape(-1, 5)
    return np.linalg.solve(Z.T @ Z + weight * np.eye(5), Z.T @ x[..., 1:, :].reshape(-1, 3)).T


def rollouts(seed, count, steps):
    rng = default_rng(seed)
    runs = [alg.simulate(A, B, steps=steps, rng=rng, sigma_w=1.3, sigma_eta=0.7) for _ in range(count)]
    return np.concatenate([run.states for run in runs]), np.concatenate([run.inputs for run in runs])


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_the_noise_is_numpys_own_normal_stream(bits):
    rng, twin = np.random.Generator(bits(1)), np.random.Generator(bits(1))
    run = alg.simulate(0, 1, steps=200_000, rng=rng)
    drawn = np.concatenate([run.inputs[0], run.noise[0]], axis=1)
    np.testing.assert_allclose(drawn, twin.standard_normal((200_000, 2)), rtol=1e-14)
    assert rng.random() == twin.random()


def test_trajectories_obey_the_dynamics_and_the_stated_laws():
    Sigma_0 = B @ B.T
    options = {"K": K, "sigma_w": 1.3, "sigma_eta": 0.7, "Sigma_0": Sigma_0}
    x, u, w = alg.simulate(A, B, steps=3, rng=default_rng(0), trials=20_003, **options)
    np.testing.assert_allclose(x[:, 1:], x[:, :-1] @ A.T + u @ B.T + w, atol=1e-12)
    sources = np.hstack([x[:, 0], u[:, 2] - x[:, 2] @ K.T, w[:, 2]])
    expected = np.diag([0.0] * 3 + [0.7**2] * 2 + [1.3**2] * 3)
    expected[:3, :3] = Sigma_0
    assert np.cov(sources.T) == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize(("weight", "burn_in"), [(0.0, 0), (2.5, 1)])
def test_one_trajectory_matches_the_normal_equations_at_every_rung(weight, burn_in):
    steps, common = [9, 32, 101], {"trials": 11, "K": K, "sigma_w": 1.3}
    x, u, _ = alg.simulate(A, B, steps=101 + burn_in, rng=default_rng(1), sigma_eta=0.7, **common)
    model = alg.identify(
        A, B, steps=steps, rng=default_rng(1), sigma_u=0.7, regularization=weight, burn_in=burn_in, **common
    )
    expected = [
        [ridge(x[i, burn_in:][: T + 1], u[i, burn_in:][:T], weight) for T in steps] for i in range(11)
    ]
    assert np.concatenate(model, axis=-1) == pytest.approx(np.array(expected))


def test_rollouts_match_the_normal_equations():
    x, u = rollouts(2, 20, 6)
    model = alg.identify_from_rollouts(A, B, rollouts=[3, 20], horizon=6, rng=default_rng(2), **NOISE)
    assert np.concatenate(model, axis=-1)[0] == pytest.approx(np.array([ridge(x[:3], u[:3]), ridge(x, u)]))


def test_last_samples_match_the_normal_equations():
    x, u = rollouts(3, 40, 5)
    model = alg.identify_from_last_samples(A, B, rollouts=40, horizon=4, rng=default_rng(3), **NOISE)
    assert np.concatenate(model, axis=-1)[0] == pytest.approx(ridge(x[:, -2:], u[:, -1:]))


def test_last_samples_have_the_inverse_wishart_risk():
    _, B_hat = alg.identify_from_last_samples(
        A, B, rollouts=20, horizon=2, rng=default_rng(4), trials=9000, **NOISE
    )
    assert len(np.unique(B_hat[:, 0, 0])) == 9000
    assert np.mean((B_hat - B) ** 2) == pytest.approx(1.3**2 / 0.7**2 / (20 - 5 - 1), rel=0.04)


@pytest.mark.parametrize("weight", [0.0, 2.5])
def test_recorded_data_match_the_normal_equations(weight):
    x, u = rollouts(5, 4, 10)
    assert np.hstack(alg.least_squares(x, u, regularization=weight)) == pytest.approx(ridge(x, u, weight))
    assert np.hstack(alg.least_squares(x[0], u[0], regularization=weight)) == pytest.approx(
        ridge(x[0], u[0], weight)
    )


def test_units_do_not_cost_accuracy():
    x, u, _ = alg.simulate(A, B * 1e12, steps=50, rng=default_rng(6), sigma_eta=1e-12)
    expected = ridge(x, u * 1e12)
    streamed = alg.identify(A, B * 1e12, steps=50, rng=default_rng(6), sigma_u=1e-12)
    for A_hat, B_hat in (alg.least_squares(x, u), (streamed.A_hat[0], streamed.B_hat[0])):
        assert np.hstack([A_hat, B_hat / 1e12]) == pytest.approx(expected)


def test_an_unstable_system_is_estimated_accurately_and_then_refused():
    x, u, _ = alg.simulate(3 * A, B, steps=100, rng=default_rng(7))
    model = alg.identify(3 * A, B, steps=16, rng=default_rng(7))
    assert model.A_hat[0] == pytest.approx(alg.least_squares(x[0, :17], u[0, :16]).A_hat, abs=1e-6)
    with pytest.raises(NumericalError, match="collinear"):
        alg.identify(3 * A, B, steps=100, rng=default_rng(7))
    with pytest.raises(NumericalError, match="directions"):
        alg.least_squares(x, u)


@pytest.mark.parametrize("run", [alg.simulate, alg.identify])
def test_overflow_is_refused(run):
    with pytest.raises(NumericalError, match="diverged"):
        run(3 * A, B, steps=5000, rng=default_rng(0))


def test_memory_does_not_grow_with_the_trajectory():
    alg.identify(A, B, steps=10, rng=default_rng(0))
    tracemalloc.start()
    model = alg.identify(A, B, steps=1e6, rng=default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert model.A_hat[0] == pytest.approx(A, abs=0.01)


def test_the_bootstrap_covers_the_true_errors():
    design, rng = {"rollouts": 30, "horizon": 6, **NOISE}, default_rng(8)
    models = alg.identify_from_rollouts(A, B, rng=rng, trials=200, **design)
    bounds = [
        alg.bootstrap_errors(*model, rng=rng, resamples=100, delta=0.2, **design)
        for model in zip(*models, strict=True)
    ]
    errors = [np.linalg.matrix_norm(hat - true, ord=2) for hat, true in zip(models, (A, B), strict=True)]
    assert np.mean(np.transpose(errors) <= bounds, axis=0) == pytest.approx([0.8, 0.8], abs=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": [20, 10]}, "steps must be one size or a strictly increasing"),
        ({"steps": 10.5}, "steps must be a whole number"),
        ({"steps": 4}, "4 samples cannot determine 5"),
        ({"trials": 0}, "trials"),
        ({"trials": 10**11}, "limit"),
        ({"rng": 0}, "rng must be a numpy Generator"),
        ({"sigma_u": 0}, "sigma_u must be a positive"),
        ({"sigma_w": np.nan}, "sigma_w"),
        ({"K": K.T}, "K must have shape"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        alg.identify(A, B, **{"steps": 10, "rng": default_rng(0)} | change)


def test_recorded_data_of_unequal_length_are_refused():
    with pytest.raises(InputError, match="inputs must have one row fewer"):
        alg.least_squares(np.ones((9, 3)), np.ones((9, 2)))
