"""Each estimator against its printed formula, on the trajectory that `simulate` gives for the same seed."""

import numpy as np
import pytest
import scipy.linalg
from numpy.random import default_rng

from lqrcheck import algorithms as alg
from lqrcheck.errors import InputError, NoSolutionError
from lqrcheck.linalg import lqr_gain, smat, svec

A = np.array([[0.6, 0.5], [-0.1, 0.4]])
B = np.array([[0.3], [1.0]])
S = np.array([[1.0, 0.2], [0.2, 2.0]])
R = np.array([[0.5]])
K = np.array([[0.1, 0.2]])
NOISE = {"sigma_w": 1.3, "sigma_eta": 0.7}


def features(*parts):
    z = np.concatenate(parts, axis=-1)
    return svec(z[:, :, None] * z[:, None, :])


def data_matrices(x, u, K):
    """Φ, Ψ₊, f and c of LSTD-Q."""
    x, u, following, policy = x[1:-1], u[1:], x[2:], np.vstack([np.eye(2), K])
    costs = np.sum(x @ S * x, axis=1) + np.sum(u @ R * u, axis=1)
    return features(x, u), features(following, following @ K.T), svec(1.3**2 * policy @ policy.T), costs


def printed_lstdq(x, u, K):
    Phi, Psi, f, costs = data_matrices(x, u, K)
    return smat(np.linalg.pinv(Phi.T @ (Phi - Psi + f), rcond=1e-13) @ Phi.T @ costs)


def on_policy_states(steps, trials):
    """The states under u = Kx, from the noise in the order in which the on-policy estimators draw it."""
    x = np.zeros((steps + 1, 2, trials))
    for t, w in enumerate(1.3 * default_rng(0).standard_normal((steps, 2, trials))):
        x[t + 1] = (A + B @ K) @ x[t] + w
    return x.transpose(2, 0, 1)


def test_lstdq_is_the_printed_estimator_even_with_fewer_samples_than_features():
    steps, options = [3, 40, 100], {"trials": 9, "Sigma_0": S, **NOISE}
    x, u, _ = alg.simulate(A, B, steps=101, rng=default_rng(0), K=-K, **options)
    expected = [[printed_lstdq(x[i, : T + 2], u[i, : T + 1], K) for T in steps] for i in range(9)]
    Q_hat = alg.lstdq(A, B, S, R, K, steps=steps, rng=default_rng(0), K_play=-K, **options)
    assert Q_hat == pytest.approx(np.array(expected), rel=1e-5)


def test_lstdq_statistics_are_the_products_of_the_data_matrices():
    x, u, _ = alg.simulate(A, B, steps=51, rng=default_rng(0), K=-K, **NOISE)
    Phi, Psi, _, _ = data_matrices(x[0], u[0], K)
    statistics = alg.lstdq_statistics(A, B, steps=50, rng=default_rng(0), K_play=-K, **NOISE)
    assert statistics.gram[0] == pytest.approx(Phi.T @ Phi)
    assert statistics.cross(K)[0] == pytest.approx(Phi.T @ Psi)
    assert statistics.total[0] == pytest.approx(Phi.sum(axis=0))


def test_lstdq_survives_weak_exploration_under_feedback():
    Q_hat = alg.lstdq(A, B, S, R, K, steps=10**5, rng=default_rng(0), K_play=K, sigma_eta=1e-5)[0]
    policy = np.vstack([np.eye(2), K])
    assert policy.T @ Q_hat @ policy == pytest.approx(alg.value_matrix(A, B, S, R, K), rel=0.1)


def test_temporal_differences_survive_a_state_that_hugs_one_oblique_line():
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    F = turn @ [[0.5, 1e4], [0, 0.3]] @ turn.T
    V_hat = alg.lstd(F, B, S, R, None, steps=10**5, rng=default_rng(0))[0]
    assert V_hat == pytest.approx(alg.value_matrix(F, B, S, R, None), rel=0.1)

    system = turn @ np.diag([0.5, 0.3]) @ turn.T, 1e4 * turn[:, 0]
    gain, options = -2e-5 * turn[:, 0], {"steps": 10**5, "rng": default_rng(0), "K_play": 1e-5 * turn[:, 1]}
    Q_hat, Q = alg.lstdq(*system, S, R, gain, **options)[0], alg.q_matrix(*system, S, R, gain)
    assert np.linalg.norm(Q_hat - Q) < 0.05 * np.linalg.norm(Q)


def test_statistics_kept_on_principal_axes_are_read_in_the_users_coordinates():
    A = np.array([[0.5, 0.02], [-0.01, 0.5]])
    statistics = alg.lstdq_statistics(A, 30 * B, steps=10**5, rng=default_rng(0), K_play=-K / 30, **NOISE)
    P, policy = alg.stationary_covariance(A, 30 * B, -K / 30, **NOISE), np.vstack([np.eye(2), -K / 30])
    assert np.linalg.cond(P) > 100
    assert smat(statistics.total[0]) / 10**5 == pytest.approx(
        policy @ P @ policy.T + np.diag([0, 0, 0.49]), rel=0.05
    )
    lift, Q_hat = np.vstack([np.eye(2), K / 90]), statistics.estimate(S, R, K / 90)[0]
    M = (
        statistics.gram[0]
        - statistics.cross(K / 90)[0]
        + np.outer(statistics.total, svec(1.3**2 * lift @ lift.T))
    )
    assert M @ svec(Q_hat) == pytest.approx(statistics.gram[0] @ svec(scipy.linalg.block_diag(S, R)))


def test_lstd_is_the_printed_estimator():
    V_hat = alg.lstd(A, B, S, R, K, steps=[20, 70], rng=default_rng(0), trials=3, sigma_w=1.3)
    average = alg.average_cost(A, B, S, R, K, sigma_w=1.3)
    for x, estimates in zip(on_policy_states(70, 3), V_hat, strict=True):
        for T, estimate in zip([20, 70], estimates, strict=True):
            Phi, following = features(x[:T]), features(x[1 : T + 1])
            costs = Phi @ svec(S + K.T @ R @ K)
            assert svec(estimate) == pytest.approx(
                np.linalg.solve(Phi.T @ (Phi - following), Phi.T @ (costs - average))
            )


@pytest.mark.parametrize(("max_radius", "max_norm"), [(0.7, np.inf), (1.0, 0.95)])
def test_plug_in_value_is_the_printed_estimator_with_its_thresholds(max_radius, max_norm):
    options = {"sigma_w": 1.3, "regularization": 0.5, "max_radius": max_radius, "max_norm": max_norm}
    V_hat = alg.plug_in_value(A, B, S, R, K, steps=30, rng=default_rng(0), trials=8, **options)
    assert 0 < V_hat.any(axis=(1, 2)).sum() < 8
    for x, estimate in zip(on_policy_states(30, 8), V_hat, strict=True):
        L = x[1:].T @ x[:-1] @ np.linalg.inv(x[:-1].T @ x[:-1] + 0.5 * np.eye(2))
        kept = max(abs(np.linalg.eigvals(L))) <= max_radius and np.linalg.norm(L, 2) <= max_norm
        assert estimate == pytest.approx(kept * scipy.linalg.solve_discrete_lyapunov(L.T, S + K.T @ R @ K))


@pytest.mark.parametrize("name", ["max_radius", "max_norm_A", "max_norm_B", "min_singular_B"])
def test_nominal_policy_is_the_printed_gain_with_each_threshold(name):
    design = {"rollouts": 20, "horizon": 4, "trials": 10, "sigma_w": 1.3, "regularization": 0.5}
    A_hat, B_hat = alg.identify_from_rollouts(A, B, rng=default_rng(0), sigma_u=0.7, **design)
    sizes = np.linalg.matrix_norm(A_hat if name == "max_norm_A" else B_hat, ord=2)
    if name == "max_radius":
        sizes = abs(np.linalg.eigvals(A_hat)).max(axis=1)
    kept = (sizes < np.median(sizes)) == name.startswith("max")
    K_hat = alg.nominal_policy(A, B, rng=default_rng(0), sigma_eta=0.7, **design, **{name: np.median(sizes)})
    for F, G, keep, gain in zip(A_hat, B_hat, kept, K_hat, strict=True):
        V = scipy.linalg.solve_discrete_are(F, G, np.eye(2), 0 * R)
        assert gain == pytest.approx(keep * -np.linalg.solve(G.T @ V @ G, G.T @ V @ F))


@pytest.mark.parametrize("reuse_data", [True, False])
def test_lspi_is_the_printed_iteration(reuse_data):
    gains = alg.lspi(
        A,
        B,
        S,
        R,
        K,
        iterations=3,
        steps=[30, 80],
        rng=default_rng(1),
        trials=3,
        reuse_data=reuse_data,
        **NOISE,
    )
    rng, clipped = default_rng(1), 0
    runs = [alg.simulate(A, B, steps=81, rng=rng, trials=3, K=K, **NOISE) for _ in range(3)]
    for trial, rung, t in np.ndindex(3, 2, 3):
        (x, u, _), T = runs[0 if reuse_data else t], [30, 80][rung]
        values, axes = np.linalg.eigh(
            printed_lstdq(x[trial, : T + 2], u[trial, : T + 1], gains[trial, rung, t])
        )
        clipped += values[0] < 0.5
        expected = alg.greedy_gain(axes @ np.diag(np.maximum(values, 0.5)) @ axes.T, 2)
        assert gains[trial, rung, t + 1] == pytest.approx(expected)
    assert clipped


def test_lspi_approaches_the_optimal_gain_in_every_chunk_of_trials():
    gains = alg.lspi(
        A, B, S, R, K, iterations=4, steps=np.arange(1000, 5001, 10), rng=default_rng(0), trials=20
    )
    assert np.abs(gains[:, -1, -1] - lqr_gain(A, B, S, R)).max() < 0.15


def test_refusals_name_the_cause():
    with pytest.raises(NoSolutionError, match="K_play does not stabilise"):
        alg.lstdq(A, B, S, R, K, steps=50, rng=default_rng(0), K_play=10 * K)
    with pytest.raises(InputError, match="steps must be a whole number from 4"):
        alg.lstd(A, B, S, R, K, steps=3, rng=default_rng(0))
    with pytest.raises(InputError, match="up to 50"):
        alg.lstdq_statistics(np.eye(60) / 2, np.ones(60), steps=50, rng=default_rng(0))
