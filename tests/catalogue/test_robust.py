"""Section 5.2: the checks can fail, and what they measure agrees with independent computations."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.algorithms import identify_from_last_samples, robust_iir
from lqrcheck.bounds.robust import fir, mismatch, samples, synthesis, system_level
from lqrcheck.bounds.robust.relative_error import relative_error
from lqrcheck.bounds.robust.responses import controller, mismatch_of, response
from lqrcheck.systems import Optimum, average_cost, closed_loop, controller_of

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


def check(claim, **changes):
    [result] = lq.check(claim.but(**changes), budget="quick", seed=1, fresh=True, jobs=1)
    return result


def test_realisations_match_the_frequency_domain():
    z, Phi, feedback = 0.8 + 0.6j, response(A, B, K, *Q), controller(A, B, K, *Q)
    Phi_x = np.linalg.inv(z * np.eye(2) - A - B @ at(feedback, z))
    expected = np.vstack([Phi_x, at(feedback, z) @ Phi_x])
    assert at(Phi, z) == pytest.approx(expected)
    assert at(closed_loop(A, B, feedback), z) == pytest.approx(expected)
    assert at(controller_of(Phi), z) == pytest.approx(at(feedback, z))


def test_both_costs_of_a_dynamic_controller_agree():
    feedback = controller(A, B, K, *Q)
    cost, best = feedback.cost(A, B, S, R), Optimum(A, B, S, R)
    assert response(A, B, K, *Q).response_cost(S, R) == pytest.approx(cost)
    expected = np.sqrt(cost / average_cost(A, B, S, R, best.K)) - 1
    assert relative_error(best, feedback) == pytest.approx(expected)


def test_the_headline_bound_on_a_scalar_system():
    # V = 1 + V/4 − V²/(4(1 + V)), so V² − V/4 − 1 = 0.
    V = (1 + np.sqrt(65)) / 8
    gain = V / (2 * (1 + V))
    values = {"A": 0.5, "B": 1, "S": 1, "R": 1, "A_hat": 0.55, "B_hat": 0.9}
    found = lq.evaluate(synthesis.robust_suboptimality, values)
    assert found.bound == pytest.approx(5 * (0.05 + 0.1 * gain) / (0.5 + gain))
    assert all(found.assumptions.values())
    assert 0 < found.measured < found.bound
    assert found.links[0]["label"].startswith("true cost of the approximation")


def test_an_exact_estimate_is_not_a_violation():
    found = lq.evaluate(synthesis.robust_suboptimality, SYSTEM | {"A_hat": A, "B_hat": B})
    assert (found.measured, found.bound, found.violated) == (0, 0, False)


@pytest.mark.slow
def test_a_poor_approximation_is_inconclusive_and_never_a_refutation(mutate):
    mutate(synthesis.BOUND, 0.02)
    result = check(synthesis.robust_suboptimality.pin(SYSTEM), effort=0.01)
    assert (result.verdict, result.reason) == ("inconclusive", "unconfirmed")
    assert "too poor an approximation" in result.link


def test_the_point_of_the_lemma_stands_in_where_the_program_fails():
    # The nominal gain is large, and ε_B is far above ‖B‖.
    values = {"A": 0.9, "B": 1e-4, "S": 1, "R": 1, "A_hat": 0.9, "B_hat": 30}
    found = lq.evaluate(synthesis.robust_suboptimality, values)
    assert all(found.assumptions.values())
    assert found.links[0]["label"] == "true cost of the approximation: the point of Lemma 5.2.9"


@pytest.mark.parametrize(
    ("claim", "formula", "factor"),
    [
        (synthesis.feasible_point, synthesis.GAMMA_0, 0.98),
        (synthesis.objective_of_the_feasible_point, synthesis.OBJECTIVE, 0.5),
        (fir.truncated_point, fir.BOUND, 0.05),
        (mismatch.mismatch_bound, mismatch.WEIGHT, 0.98),
        (mismatch.robust_stability, mismatch.WEIGHT, 0.5),
        (mismatch.outer_search, mismatch.INFLATION, 1.01),
        pytest.param(
            samples.end_to_end_with_enough_rollouts, samples.CORRECTED_BOUND, 0.005, marks=pytest.mark.slow
        ),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_formula_scaled_past_its_tightness_is_refuted(mutate, claim, formula, factor):
    mutate(formula, factor)
    assert lq.check(claim.but())[0].verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "hypothesis"),
    [
        (system_level.stable_inverse_suffices, "(I + Δ)⁻¹ is stable"),
        (
            system_level.stable_inverse_is_necessary_for_the_realisation,
            "the realisation is internally stabilising",
        ),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_robust_stability_needs_its_hypotheses(claim, hypothesis):
    assert check(claim, dropped=frozenset([hypothesis])).verdict == "refuted"


def test_the_sign_of_the_mismatch_matters(monkeypatch):
    monkeypatch.setattr(mismatch, "mismatch_of", lambda Phi, *errors: mismatch_of(Phi, *(-E for E in errors)))
    assert check(mismatch.cost_on_the_true_system).verdict == "refuted"


def test_the_search_finds_a_common_unstable_zero_unaided():
    assert check(system_level.stable_inverse_is_necessary).verdict == "refuted"


def test_a_system_file_needs_only_the_natural_keys():
    for claim in (mismatch.mismatch_bound, synthesis.feasible_point, fir.truncated_point):
        found = lq.evaluate(claim, ESTIMATED)
        assert all(found.assumptions.values())
        assert found.certified
        assert 0 < found.tightness < 1


def test_the_exact_law_matches_simulated_least_squares():
    rng, noise = np.random.default_rng(0), {"sigma_w": 1.3, "sigma_u": 0.7}
    simulated = identify_from_last_samples(A, B, rollouts=12, horizon=3, rng=rng, trials=20_000, **noise)
    errors = np.concatenate(simulated, axis=-1) - np.hstack([A, B])
    pairs = samples.estimates(A, B, 3, 12, **noise, trials=20_000, rng=rng)
    drawn = np.array([np.hstack(pair) for pair in pairs]) - np.hstack([A, B])
    assert (drawn**2).mean(axis=0) == pytest.approx((errors**2).mean(axis=0), rel=0.07)


def test_the_rare_draws_are_the_far_tail_of_the_exact_law():
    rng, one = np.random.default_rng(0), np.eye(1)
    errors = np.array(samples.estimates(one / 2, one, 1, 2, 1.0, 1.0, 50_000, rng, rarity=1e-3))[:, 1] - 1
    # Two rollouts give B̂ − B a Cauchy law, and an error this large needs a rare pivot.
    assert 1e-3 * np.mean(abs(errors) > 4000) == pytest.approx(2 / (np.pi * 4000), rel=0.05)


def test_the_tightness_is_not_the_error_of_a_short_filter():
    values = {"A": 1.2, "B": 1, "S": 1, "R": 10, "A_hat": 1.2, "B_hat": 1, "eps_A": 0.054, "eps_B": 0}
    best = Optimum(*(np.array([[float(values[name])]]) for name in "ABSR"))
    short, long = (
        relative_error(best, robust_iir(1.2, 1, 1, 10, 0.054, 0, taps=taps).controller) for taps in (2, 32)
    )
    found = lq.evaluate(synthesis.robust_suboptimality, values)
    assert found.measured == pytest.approx(long, rel=0.05)
    assert short != pytest.approx(long, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("claim", [synthesis.feasible_point, mismatch.mismatch_bound], ids=repr)
def test_the_search_shows_that_the_sharp_bounds_are_sharp(claim, seed):
    [result] = lq.check(claim, seed=seed, fresh=True, jobs=1)
    assert result.verdict == "supported"
    assert result.certified
    assert 0.99 <= result.tightness <= 1 + 1e-9
