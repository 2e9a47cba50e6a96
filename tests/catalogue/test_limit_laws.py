"""The limit laws of Section 6.2.4 and the quadrature behind them: reference values, and checks that fail."""

import numpy as np
import pytest
import scipy.stats

import lqrcheck as lq
from lqrcheck.bounds.evaluation.sandwich import sandwich
from lqrcheck.bounds.gaussian import gaussian_rule, lstd_moments
from lqrcheck.bounds.identification.laws import extreme_of_runs
from lqrcheck.bounds.limit_laws import gaussian_forms, ridge, trajectory
from lqrcheck.bounds.limit_laws.setting import loop_errors, normal_law
from lqrcheck.linalg import is_ball, midpoint, precision, to_balls
from lqrcheck.systems import value_matrix


def verdict(claim, **changes):
    [result] = lq.check(claim.but(**changes), budget="quick", seed=1, fresh=True)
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


def test_the_floor_on_three_forms_is_attained():
    [link] = gaussian_forms.three_forms_floor(np.diag([1.0, 0]), np.diag([1.0, -3])).links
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
        loop_errors(L, 1.3, weight, [20], 4, np.random.default_rng(0)) for weight in (0, 1e-12, 1)
    )
    np.testing.assert_allclose(plain, tiny, atol=1e-10)
    assert abs(plain - unit).max() > 1e-3


def test_swapped_kronecker_factors_are_caught():
    def swapped(measured, L, D, sigma_w, frequency):
        return trajectory.least_squares_law(measured, L, D.T, sigma_w, frequency)

    values = {"A": [[0, 0.9], [0, 0]], "B": [[1], [0]], "K": [[0, 0]], "D": [[0, 1], [0, 0]]}
    claim = trajectory.least_squares_law.pin(values)
    assert verdict(claim, function=swapped, sizes=[25, 100, 400], effort=8) == "refuted"


@pytest.mark.slow
def test_a_clt_without_its_covariance_terms_is_caught():
    def independent(measured, L, M, c, sigma_w, frequency):
        P = trajectory.pair_covariance(L, sigma_w)
        return normal_law(measured, 2 * np.trace(M @ P @ M @ P) + c @ P @ c, frequency)

    values = {"A": [[0.7]], "B": [[1]], "K": [[0]], "M": [[1, 0], [0, 0]], "c": [1, 0]}
    assert verdict(trajectory.markov_clt.pin(values), function=independent, effort=16) == "refuted"


@pytest.mark.parametrize("delta", [1 / 65, 0.5, 64 / 65])
def test_the_median_of_an_extreme_is_the_quantile(delta):
    rng = np.random.default_rng(0)
    median = np.median(extreme_of_runs(rng.random, delta, 8000))
    assert (median, 1 - median) == pytest.approx((1 - delta, delta), rel=0.06)


def test_a_faster_moment_rate_is_caught(mutate):
    mutate(ridge.LOOP_MOMENT, to=ridge.LOOP_MOMENT.expr**2)
    assert verdict(ridge.loop_error_moment_corrected) == "refuted"


def test_the_ridge_bias_persists_when_the_noise_shrinks_with_the_length():
    errors = ridge.final_loop_error(np.array([[0.5]]), 0.01, 1.0, 10**4, 64, np.random.default_rng(0))
    assert errors.mean() == pytest.approx(3 / 14, rel=0.02)
