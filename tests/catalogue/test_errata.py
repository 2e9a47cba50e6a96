"""The preface and remarks of the errata page, and figures that its entries quote."""

from contextlib import suppress

import numpy as np
import pytest
import scipy.signal
import scipy.stats

import lqrcheck as lq
from lqrcheck.algorithms import robust_iir
from lqrcheck.bounds import THESIS
from lqrcheck.bounds.evaluation.risks import lstd_limit, plug_in_limit
from lqrcheck.bounds.identification.trajectory import COMPLEXITY
from lqrcheck.bounds.optimisation import minimax, riccati
from lqrcheck.bounds.optimisation.risks import nominal_limit, reinforce_limit
from lqrcheck.bounds.robust import samples
from lqrcheck.errors import NoSolutionError
from lqrcheck.linalg import dare, dlyap, norm
from lqrcheck.runtime.discovery import catalogue
from lqrcheck.systems import Optimum


def test_the_preface_names_the_statements_that_are_wrong_in_substance():
    faulty = [
        id for id, claim in catalogue().items() if claim.erratum and claim.erratum.weight == "substance"
    ]
    numbers = {id.partition("/")[0].partition("-")[2] for id in faulty}
    assert len(numbers) == 7
    assert all(number in THESIS.preface for number in numbers)


def test_the_relative_value_function_has_a_constant_term():
    L, M, x = np.array([[0.6, 0.5], [-0.1, 0.4]]), np.array([[1, 0.2], [0.2, 2]]), np.array([1.0, -2.0])
    W = 1.3**2 * np.eye(2)
    V, P, moment, total = dlyap(L, M), dlyap(L.T, W), np.outer(x, x), 0.0
    for _ in range(200):
        total += np.trace(M @ (moment - P))
        moment = L @ moment @ L.T + W
    assert total == pytest.approx(x @ V @ x - np.trace(V @ P))


def test_the_term_that_the_simplified_trajectory_bound_leaves_out():
    m, delta = 5, 0.1
    kept = np.log(1 / delta) + m
    assert COMPLEXITY(m=m, delta=delta, growth=0) - kept == pytest.approx(m * np.log(m / delta))


def test_a_jordan_block_has_no_transient_bound_at_its_spectral_radius():
    M = np.array([[0.9, 1], [0, 0.9]])
    assert all(norm(np.linalg.matrix_power(M, k)) / 0.9**k >= k / 0.9 for k in (1, 10, 100, 1000))


def test_lstd_is_better_with_the_mean_cost_than_with_the_true_one():
    L, V = np.array([[0.8]]), np.array([[1 / 0.36]])
    P = V.item()
    # Subtracting the mean cost centres the instrument x², whose sixth moment 15P³ then becomes 10P³.
    true, estimated = P**2 * (15 * 0.64 * P + 1.5), P**2 * (10 * 0.64 * P + 1)
    assert true == pytest.approx(lstd_limit(L, V, 1.0))
    for figure in (true, estimated, plug_in_limit(L, V, 1.0)):
        assert f"{figure:.1f}" in THESIS.remarks

    T = 4000
    squares = (
        scipy.signal.lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal((3000, T + 1))) ** 2
    )
    now, later = squares[:, :-1], squares[:, 1:]
    for average, limit in ((P, true), (now.mean(axis=1, keepdims=True), estimated)):
        V_hat = (now * (now - average)).sum(axis=1) / (now * (now - later)).sum(axis=1)
        assert T * np.mean((V_hat - P) ** 2) == pytest.approx(limit, rel=0.1)


def test_the_advantage_baseline_can_beat_nominal_control():
    B = 0.2 * np.eye(6, 2)
    assert f"{reinforce_limit(B, 5, 1.0, 1.0, 'advantage'):.2f} for that baseline" in THESIS.remarks
    assert f"{nominal_limit(B @ np.eye(2, 6), B, 5, 1.0, 1.0):.1f} for nominal control" in THESIS.remarks


def test_a_singular_cost_misses_the_printed_hypothesis_of_the_riccati_lemma():
    A, B, S = np.eye(2) / 2, np.eye(2, 1), np.diag([1.0, 0])
    assert dare(A, B, S, np.zeros((1, 1))) == pytest.approx(S)
    found = lq.evaluate(riccati.exists, {"A": A, "B": B, "S": S, "K": np.zeros((1, 2))})
    assert not found.assumptions["V ≻ 0"]
    assert not riccati.exists.erratum


def test_the_divergence_bound_leaves_out_the_inputs():
    found = lq.evaluate(minimax.step_kl, minimax.step_kl.witnesses[0])
    assert all(found.assumptions.values())
    # x₁ has unit variance and the mean ±ρη, so the divergence is ½(2ρσ_η)².
    assert (found.measured, round(found.bound, 3)) == (pytest.approx(2), 0.167)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_search_finds_the_missing_inputs_unaided(seed):
    assert lq.check(minimax.step_kl, seed=seed, fresh=True, jobs=1)[0].verdict == "refuted"


@pytest.mark.slow
def test_two_rollouts_meet_the_hypothesis_yet_too_often_give_an_unstable_loop():
    A, one, rarity = np.array([[0.5]]), np.eye(1), 1e-3
    terms = samples._terms(Optimum(A, one, one, one), 1, 1e-3, 1.0)
    assert samples.SAMPLES(delta=1e-7, **terms) <= 2
    eps = samples._error_bounds(terms, 2, 1e-7)
    drawn = samples.estimates(A, one, 1, 2, 1e-3, 1.0, 150, np.random.default_rng(0), rarity)
    unstable = 0
    for estimate in drawn:
        with suppress(NoSolutionError):
            unstable += np.isinf(robust_iir(*estimate, one, one, *eps).controller.cost(A, one, one, one))
    assert scipy.stats.binomtest(int(unstable), len(drawn)).proportion_ci(0.99).low * rarity > 1e-4
