"""Corollary 6.2.11 and the lemmas on SGD, Riccati and packing: reference values, and checks that can fail."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

import lqrcheck as lq
from lqrcheck.bounds.evaluation import lstd_moments as corollary
from lqrcheck.bounds.evaluation.sandwich import sandwich
from lqrcheck.bounds.gaussian import lstd_moments
from lqrcheck.bounds.optimisation import packing, riccati, sgd
from lqrcheck.linalg import dlyap


def verdict(claim, **changes):
    [result] = lq.check(claim.but(**changes), budget="quick", seed=1, fresh=True)
    return result.verdict


def test_the_numbers_in_the_errata_of_the_corollary():
    L, V = np.array([[0.8]]), np.array([[1 / 0.36]])
    moments = lstd_moments(L, V, 1.0)
    assert round(moments.B_inf.item()) == 6708
    assert round(corollary.printed_noise(V, L @ V @ V @ L, V, 1.0).item()) == 1945
    assert round(sandwich(*moments).item(), 1) == 217.3
    assert round(8 * corollary.covariance_floor(L, V, 1.0).item(), 1) == 329.2


def test_the_printed_floor_is_met_exactly_at_one_seventh():
    L, V = np.array([[7**-0.5]]), np.array([[2.0]])
    assert 8 * corollary.covariance_floor(L, V, 1.3) == pytest.approx(sandwich(*lstd_moments(L, V, 1.3)))


def test_the_sgd_covariance_solves_its_lyapunov_equation():
    H, N = np.array([[2, 0.5], [0.5, 1.5]]), np.array([[1, 0.4], [-0.2, 0.7]])
    expected = scipy.linalg.solve_continuous_lyapunov(H - 0.45 * np.eye(2), N @ N.T)
    np.testing.assert_allclose(sgd.limit_covariance(H, N, 0.9), expected)


def test_an_sgd_variance_without_the_shift_by_m_is_caught():
    def unshifted(measured, H, C, v):
        return lq.eq(measured, v @ sgd.limit_covariance(H, C, 0) @ v)

    [result] = lq.check(sgd.variance.but(function=unshifted), budget="quick", seed=1)
    assert result.verdict != "supported"
    assert result.interval[0] > 1.15


def test_a_faster_sgd_rate_is_caught():
    def faster(measured, size):
        return lq.le(measured, 1 / size)

    assert (
        verdict(sgd.distance, function=faster, along={"size": sgd.distance.rule.along["size"]}) == "refuted"
    )


def test_a_transposed_riccati_derivative_is_caught(monkeypatch):
    monkeypatch.setattr(riccati, "dlyap", lambda L, M: dlyap(L.T, M))
    assert verdict(riccati.derivative) == "refuted"


def test_a_smaller_riccati_bound_is_caught():
    def smaller(A, S, V):
        [link] = riccati.below_open_loop(A, S, V).links
        return lq.le(link.measured, link.bound * (1 - lq.linalg.norm(A) ** 2) ** 0.5)

    assert verdict(riccati.below_open_loop, function=smaller) == "refuted"


@pytest.mark.parametrize("shape", [(3, 1), (2, 2), (3, 2)])
def test_the_volume_of_the_contractions(shape):
    X = np.random.default_rng(0).uniform(-1, 1, (40_000, *shape))
    volume = 2 ** math.prod(shape) * np.mean(np.linalg.matrix_norm(X, ord=2) <= 1)
    assert math.exp(packing.log_contraction_volume(*shape)) == pytest.approx(volume, rel=0.05)


@pytest.mark.parametrize(("n", "d", "separation"), [(2, 1, 0.05), (3, 1, 0.2), (4, 2, 0.5)])
def test_a_greedy_packing_reaches_the_floor(n, d, separation):
    frames = scipy.stats.ortho_group.rvs(n, 1500, random_state=0)[:, :, :d]
    count = 0
    while len(frames):
        frames, count = frames[np.linalg.matrix_norm(frames - frames[0]) > separation], count + 1
    assert 10 < math.exp(packing.log_packing_floor(n, d, separation)) <= count


def test_a_packing_at_a_wider_separation_is_caught():
    def wider(n, d, delta):
        return lq.ge(packing.packing(n, d, delta).links[0].measured, math.sqrt(d) / delta)

    assert verdict(packing.packing, function=wider) == "refuted"
