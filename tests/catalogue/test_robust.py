"""Section 5.2: the checks can fail, and what they measure agrees with independent computations."""

from dataclasses import replace

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.algorithms import Controller, average_cost, identify_from_last_samples
from lqrcheck.bounds import ch5_robust, ch5_robust_fir, ch5_robust_samples, ch5_sls, ch5_sls_uncertainty
from lqrcheck.bounds._responses import controller, response
from lqrcheck.bounds._suboptimality import Optimum
from lqrcheck.bounds._transfer import Transfer, closed_loop, controller_of

A = np.array([[0.6, 0.5], [-0.1, 0.4]])
B = np.array([[0.3], [1.0]])
S = np.array([[1, 0.2], [0.2, 2]])
R = np.array([[0.5]])
K = np.array([[0.1, -0.2]])
Q = np.array([[0.3]]), np.array([[1.0, -0.5]]), np.array([[0.4]])
SYSTEM = {"A": A, "B": B, "S": S, "R": R}
ESTIMATED = SYSTEM | {"A_hat": A + np.array([[2, 0], [1, -2]]) / 1000, "B_hat": B + 0.002}


def at(G, z):
    return G.C @ np.linalg.solve(z * np.eye(len(G.A)) - G.A, G.B) + G.D


def scale(monkeypatch, formula, factor):
    monkeypatch.setattr(formula, "expr", formula.expr * factor)


def check(claim, **changes):
    [result] = lq.check(replace(claim, **changes), budget="quick", seed=1, fresh=True, jobs=1)
    return result


def test_realisations_match_the_frequency_domain():
    z, Phi, feedback = 0.8 + 0.6j, response(A, B, K, *Q), controller(A, B, K, *Q)
    Phi_x = np.linalg.inv(z * np.eye(2) - A - B @ at(feedback, z))
    expected = np.vstack([Phi_x, at(feedback, z) @ Phi_x])
    assert at(Phi, z) == pytest.approx(expected)
    assert at(closed_loop(A, B, feedback), z) == pytest.approx(expected)
    assert at(controller_of(Phi), z) == pytest.approx(at(feedback, z))
    G = Transfer.resolvent(A).plus(S)
    assert at(Phi @ G.inverse(), z) == pytest.approx(expected @ np.linalg.inv(at(G, z)))


def test_both_costs_of_a_dynamic_controller_agree():
    feedback = controller(A, B, K, *Q)
    realised = Controller(feedback.A, feedback.B, feedback.C, feedback.D)
    cost, best = realised.cost(A, B, S, R), Optimum(A, B, S, R)
    assert response(A, B, K, *Q).cost(S, R) == pytest.approx(cost)
    expected = np.sqrt(cost / average_cost(A, B, S, R, best.K)) - 1
    assert best.relative_error(realised) == pytest.approx(expected)


def test_the_headline_bound_on_a_scalar_system():
    # V = 1 + V/4 − V²/(4(1 + V)), so V² − V/4 − 1 = 0.
    V = (1 + np.sqrt(65)) / 8
    gain = V / (2 * (1 + V))
    values = {"A": 0.5, "B": 1, "S": 1, "R": 1, "A_hat": 0.55, "B_hat": 0.9}
    found = lq.evaluate(ch5_robust.robust_suboptimality, values)
    assert found.bound == pytest.approx(5 * (0.05 + 0.1 * gain) / (0.5 + gain))
    assert all(found.assumptions.values())
    assert 0 < found.measured < found.bound
    assert found.links[0]["label"].startswith("true cost of the approximation")


def test_an_exact_estimate_is_not_a_violation():
    found = lq.evaluate(ch5_robust.robust_suboptimality, SYSTEM | {"A_hat": A, "B_hat": B})
    assert (found.measured, found.bound, found.violated) == (0, 0, False)


@pytest.mark.slow
def test_a_poor_approximation_is_inconclusive_and_never_a_refutation(monkeypatch):
    scale(monkeypatch, ch5_robust.BOUND, 0.02)
    result = check(ch5_robust.robust_suboptimality.pin(SYSTEM), effort=0.01)
    assert (result.verdict, result.reason) == ("inconclusive", "unconfirmed")
    assert "too poor an approximation" in result.link


def test_the_point_of_the_lemma_stands_in_where_the_program_fails():
    # The nominal gain is large, and ε_B is far above ‖B‖.
    values = {"A": 0.9, "B": 1e-4, "S": 1, "R": 1, "A_hat": 0.9, "B_hat": 30}
    found = lq.evaluate(ch5_robust.robust_suboptimality, values)
    assert all(found.assumptions.values())
    assert found.links[0]["label"] == "true cost of the approximation: the point of Lemma 5.2.9"


@pytest.mark.parametrize(
    ("claim", "formula", "factor"),
    [
        (ch5_robust.feasible_point, ch5_robust.GAMMA_0, 0.98),
        (ch5_robust.objective_of_the_feasible_point, ch5_robust.OBJECTIVE, 0.5),
        (ch5_robust_fir.truncated_point, ch5_robust_fir.BOUND, 0.05),
        (ch5_sls_uncertainty.mismatch_bound, ch5_sls_uncertainty.WEIGHT, 0.98),
        (ch5_sls_uncertainty.robust_stability, ch5_sls_uncertainty.WEIGHT, 0.5),
        (ch5_sls_uncertainty.outer_search, ch5_sls_uncertainty.INFLATION, 1.01),
        (ch5_robust_samples.end_to_end_with_enough_rollouts, ch5_robust_samples.CORRECTED_BOUND, 0.05),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_formula_scaled_past_its_tightness_is_refuted(monkeypatch, claim, formula, factor):
    scale(monkeypatch, formula, factor)
    assert lq.check(replace(claim))[0].verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "hypothesis"),
    [
        (ch5_sls.stable_inverse_suffices, "(I + Δ)⁻¹ is stable"),
        (
            ch5_sls.stable_inverse_is_necessary_for_the_realisation,
            "the realisation is internally stabilising",
        ),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_robust_stability_needs_its_hypotheses(claim, hypothesis):
    assert check(claim, dropped=frozenset([hypothesis])).verdict == "refuted"


def test_the_sign_of_the_mismatch_matters(monkeypatch):
    mismatch = ch5_sls_uncertainty._mismatch
    monkeypatch.setattr(
        ch5_sls_uncertainty, "_mismatch", lambda Phi, *errors: mismatch(Phi, *(-E for E in errors))
    )
    assert check(ch5_sls_uncertainty.cost_on_the_true_system).verdict == "refuted"


def test_the_search_finds_a_common_unstable_zero_unaided():
    assert check(ch5_sls.stable_inverse_is_necessary).verdict == "refuted"


def test_a_system_file_needs_only_the_natural_keys():
    for claim in (
        ch5_sls_uncertainty.mismatch_bound,
        ch5_robust.feasible_point,
        ch5_robust_fir.truncated_point,
    ):
        found = lq.evaluate(claim, ESTIMATED)
        assert all(found.assumptions.values())
        assert found.certified
        assert 0 < found.tightness < 1


def test_the_exact_law_matches_simulated_least_squares():
    rng, noise = np.random.default_rng(0), {"sigma_w": 1.3, "sigma_u": 0.7}
    simulated = identify_from_last_samples(A, B, rollouts=12, horizon=3, rng=rng, trials=20_000, **noise)
    errors = np.concatenate(simulated, axis=-1) - np.hstack([A, B])
    drawn = ch5_robust_samples.estimation_errors(A, B, 3, 12, **noise, trials=20_000, rng=rng)
    assert (drawn**2).mean(axis=0) == pytest.approx((errors**2).mean(axis=0), rel=0.07)


def test_one_sample_gives_the_projection_of_the_truth():
    errors = ch5_robust_samples.estimation_errors(A, B, 3, 1, 1e-12, 1.0, 5, np.random.default_rng(0))
    estimates = errors + np.hstack([A, B])
    assert (np.linalg.matrix_rank(estimates, tol=1e-9) == 1).all()
    assert estimates @ errors.mT == pytest.approx(0, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("claim", [ch5_robust.feasible_point, ch5_sls_uncertainty.mismatch_bound], ids=repr)
def test_the_search_shows_that_the_sharp_bounds_are_sharp(claim, seed):
    [result] = lq.check(claim, seed=seed, fresh=True, jobs=1)
    assert result.verdict == "supported"
    assert result.certified
    assert 0.99 <= result.tightness <= 1 + 1e-9
