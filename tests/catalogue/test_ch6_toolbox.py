"""The asymptotic toolbox, statements 6.2.7 to 6.2.21: reference values, and checks that can fail."""

import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

import lqrcheck as lq
from lqrcheck.algorithms import value_matrix
from lqrcheck.bounds import (
    ch6_clt,
    ch6_clt_rollouts,
    ch6_moments_gaussian,
    ch6_moments_lstd,
    ch6_moments_ridge,
    ch6_packing,
    ch6_riccati,
    ch6_sgd,
)
from lqrcheck.bounds._limit_laws import loop_errors, normal_law
from lqrcheck.bounds._quadrature import gaussian_rule, lstd_moments
from lqrcheck.bounds._regression import extreme_of_runs
from lqrcheck.bounds._sandwich import sandwich
from lqrcheck.linalg import dlyap, is_ball, midpoint, precision, to_balls


def verdict(claim, **changes):
    [result] = lq.check(replace(claim, **changes), budget="quick", seed=1, fresh=True)
    return result.verdict


@pytest.mark.parametrize(("points", "moments"), [(3, [1, 0, 1, 0, 3, 0]), (4, [1, 0, 1, 0, 3, 0, 15, 0])])
def test_quadrature_is_exact_to_its_degree(points, moments):
    with precision(256):
        x, weights = gaussian_rule(to_balls(np.eye(1)), points=points)
        found = np.array([weights @ x[:, 0] ** k for k in range(len(moments))])
        assert is_ball(found)
        assert abs(midpoint(found - moments)).max() < 1e-60


def test_quadrature_refuses_a_large_system():
    with pytest.raises(lq.LqrcheckError, match="up to 5 dimensions"):
        lstd_moments(0.5 * np.eye(40), np.eye(40), 1.0)


def test_quadrature_gives_the_reference_risk_of_lstd():
    A, B, K = np.array([[0.6, 0.5], [-0.1, 0.4]]), np.array([[0.3], [1]]), np.array([[0.1, 0.2]])
    V = value_matrix(A, B, [[1, 0.2], [0.2, 2]], 0.5, K)
    assert np.trace(sandwich(*lstd_moments(A + B @ K, V, 1.3))) == pytest.approx(1050.7418, rel=1e-7)


def test_the_numbers_in_the_errata_of_the_corollary():
    L, V = np.array([[0.8]]), np.array([[1 / 0.36]])
    moments = lstd_moments(L, V, 1.0)
    assert round(moments.B_inf.item()) == 6708
    assert round(ch6_moments_lstd.printed_noise(V, L @ V @ V @ L, V, 1.0).item()) == 1945
    assert round(sandwich(*moments).item(), 1) == 217.3
    assert round(8 * ch6_moments_lstd.covariance_floor(L, V, 1.0).item(), 1) == 329.2


def test_the_printed_floor_is_met_exactly_at_one_seventh():
    L, V = np.array([[7**-0.5]]), np.array([[2.0]])
    assert 8 * ch6_moments_lstd.covariance_floor(L, V, 1.3) == pytest.approx(
        sandwich(*lstd_moments(L, V, 1.3))
    )


def test_the_floor_on_three_forms_is_attained():
    [link] = ch6_moments_gaussian.three_forms_floor(np.diag([1.0, 0]), np.diag([1.0, -3])).links
    assert (link.measured, link.bound) == pytest.approx((24, 24))


@pytest.mark.parametrize(
    ("law", "agrees"),
    [(scipy.stats.norm(scale=2), True), (scipy.stats.laplace(scale=2**0.5), False)],
    ids=["normal", "laplace"],
)
def test_the_normal_law_is_told_from_another_with_its_variance(law, agrees):
    [link] = normal_law(law.ppf((np.arange(20_000) + 0.5) / 20_000), 4.0, 1.0).links
    assert (abs(link.measured.mean() / link.bound - 1) < 0.05) == agrees


def test_a_zero_ridge_is_ordinary_least_squares():
    L = np.array([[0.3, 0.5], [0, -0.2]])
    plain, tiny, unit = (
        loop_errors(L, 1.3, ridge, [20], 4, np.random.default_rng(0)) for ridge in (0, 1e-12, 1)
    )
    np.testing.assert_allclose(plain, tiny, atol=1e-10)
    assert abs(plain - unit).max() > 1e-3


def test_swapped_kronecker_factors_are_caught():
    def swapped(measured, L, D, sigma_w, frequency):
        return ch6_clt.least_squares_law(measured, L, D.T, sigma_w, frequency)

    values = {"A": [[0, 0.9], [0, 0]], "B": [[1], [0]], "K": [[0, 0]], "D": [[0, 1], [0, 0]]}
    claim = ch6_clt.least_squares_law.pin(values)
    assert verdict(claim, function=swapped, sizes=[25, 100, 400], effort=8) == "refuted"


@pytest.mark.slow
def test_a_clt_without_its_covariance_terms_is_caught():
    def independent(measured, L, M, c, sigma_w, frequency):
        P = ch6_clt.pair_covariance(L, sigma_w)
        return normal_law(measured, 2 * np.trace(M @ P @ M @ P) + c @ P @ c, frequency)

    values = {"A": [[0.7]], "B": [[1]], "K": [[0]], "M": [[1, 0], [0, 0]], "c": [1, 0]}
    assert verdict(ch6_clt.markov_clt.pin(values), function=independent, effort=16) == "refuted"


@pytest.mark.parametrize("T", [1, 2, 7, 12])
def test_doubling_sums_the_covariances(T):
    A, W = np.array([[0.6, 0.5], [-0.1, 0.4]]), np.array([[2, 0.3], [0.3, 1]])
    powers = [np.linalg.matrix_power(A, k) for k in range(T)]
    expected = sum((T - 1 - k) * power @ W @ power.T for k, power in enumerate(powers))
    np.testing.assert_allclose(ch6_clt_rollouts.summed_covariance(A, W, T), expected)


@pytest.mark.parametrize("delta", [1 / 65, 0.5, 64 / 65])
def test_the_median_of_an_extreme_is_the_quantile(delta):
    rng = np.random.default_rng(0)
    median = np.median(extreme_of_runs(rng.random, delta, 8000))
    assert (median, 1 - median) == pytest.approx((1 - delta, delta), rel=0.06)


def test_a_faster_moment_rate_is_caught():
    def faster(measured, p, size):
        return lq.le(measured**p, size ** (-1.0 * p))

    assert verdict(ch6_moments_ridge.loop_error_moment_corrected, function=faster) == "refuted"


def test_the_sgd_covariance_solves_its_lyapunov_equation():
    H, N = np.array([[2, 0.5], [0.5, 1.5]]), np.array([[1, 0.4], [-0.2, 0.7]])
    expected = scipy.linalg.solve_continuous_lyapunov(H - 0.45 * np.eye(2), N @ N.T)
    np.testing.assert_allclose(ch6_sgd.limit_covariance(H, N, 0.9), expected)


def test_an_sgd_variance_without_the_shift_by_m_is_caught():
    def unshifted(measured, H, C, v):
        return lq.eq(measured, v @ ch6_sgd.limit_covariance(H, C, 0) @ v)

    [result] = lq.check(replace(ch6_sgd.variance, function=unshifted), budget="quick", seed=1)
    assert result.verdict != "supported"
    assert result.interval[0] > 1.15


def test_a_faster_sgd_rate_is_caught():
    def faster(measured, size):
        return lq.le(measured, 1 / size)

    assert verdict(ch6_sgd.distance, function=faster, along=ch6_sgd.distance.along[:1]) == "refuted"


def test_a_transposed_riccati_derivative_is_caught(monkeypatch):
    monkeypatch.setattr(ch6_riccati, "dlyap", lambda L, M: dlyap(L.T, M))
    assert verdict(ch6_riccati.derivative) == "refuted"


def test_a_smaller_riccati_bound_is_caught():
    def smaller(A, S, V):
        [link] = ch6_riccati.below_open_loop(A, S, V).links
        return lq.le(link.measured, link.bound * (1 - lq.linalg.norm(A) ** 2) ** 0.5)

    assert verdict(ch6_riccati.below_open_loop, function=smaller) == "refuted"


@pytest.mark.parametrize("shape", [(3, 1), (2, 2), (3, 2)])
def test_the_volume_of_the_contractions(shape):
    X = np.random.default_rng(0).uniform(-1, 1, (40_000, *shape))
    volume = 2 ** math.prod(shape) * np.mean(np.linalg.matrix_norm(X, ord=2) <= 1)
    assert math.exp(ch6_packing.log_contraction_volume(*shape)) == pytest.approx(volume, rel=0.05)


@pytest.mark.parametrize(("n", "d", "separation"), [(2, 1, 0.05), (3, 1, 0.2), (4, 2, 0.5)])
def test_a_greedy_packing_reaches_the_floor(n, d, separation):
    frames = scipy.stats.ortho_group.rvs(n, 1500, random_state=0)[:, :, :d]
    count = 0
    while len(frames):
        frames, count = frames[np.linalg.matrix_norm(frames - frames[0]) > separation], count + 1
    assert 10 < math.exp(ch6_packing.log_packing_floor(n, d, separation)) <= count


def test_a_packing_at_a_wider_separation_is_caught():
    def wider(n, d, delta):
        return lq.ge(ch6_packing.packing(n, d, delta).links[0].measured, math.sqrt(d) / delta)

    assert verdict(ch6_packing.packing, function=wider) == "refuted"


def test_the_ridge_bias_persists_when_the_noise_shrinks_with_the_length():
    errors = ch6_moments_ridge.final_loop_error(
        np.array([[0.5]]), 0.01, 1.0, 10**4, 64, np.random.default_rng(0)
    )
    assert errors.mean() == pytest.approx(3 / 14, rel=0.02)
