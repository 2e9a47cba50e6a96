"""The claims on approximate policy iteration can fail, and their adversary plays by the rules."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.algorithms import approximate_policy_iteration, policy_iteration, q_matrix
from lqrcheck.bounds.policy_iteration import adversary, approximate, constants, lspi
from lqrcheck.linalg import lqr_gain, midpoint, precision, to_balls

SYSTEM = {
    "A": np.array([[0.6, 0.5], [-0.1, 0.4]]),
    "B": np.array([[0.3], [1.0]]),
    "S": np.array([[1, 0.2], [0.2, 2]]),
    "R": np.array([[1.5]]),
    "K": np.array([[0.1, 0.2]]),
}


def test_the_adversary_is_admissible_and_stops_at_a_fixed_point(monkeypatch):
    estimates, greedy_gain, tolerance = [], adversary.greedy_gain, 2.0**-10
    monkeypatch.setattr(
        adversary, "greedy_gain", lambda Q, n: estimates.append(midpoint(Q)) or greedy_gain(Q, n)
    )
    with precision(256):
        problem = adversary.Problem(adversary.Start(*map(to_balls, SYSTEM.values())))
        gains = midpoint(np.array(problem.iterate(to_balls(-np.eye(3)), to_balls(tolerance), 10**9)))
    estimates.append(estimates[-1])
    for K, Q_hat in zip(gains, estimates, strict=True):
        error = np.linalg.norm(Q_hat - q_matrix(*list(SYSTEM.values())[:4], K), 2)
        assert 0.98 * tolerance < error <= tolerance
        assert np.linalg.eigvalsh(Q_hat)[0] >= midpoint(problem.terms["mu"])
    replay = iter(estimates)
    run = approximate_policy_iteration(lambda K: next(replay), SYSTEM["K"], iterations=len(gains))
    assert run == pytest.approx(np.array([*gains, gains[-1]]))


def test_exact_iteration_misses_on_the_witness_of_the_theorem():
    witness = lspi.sample_complexity.witness
    system = [witness[name] for name in "ABSR"]
    miss = abs(policy_iteration(*system, witness["K"], iterations=1)[-1] - lqr_gain(*system)).item()
    assert miss == pytest.approx(0.27993, abs=1e-5)
    assert lq.evaluate(lspi.sample_complexity, witness).measured == pytest.approx(miss)
    assert not lq.evaluate(lspi.sample_complexity_corrected, witness).violated


def test_the_witness_is_where_the_logarithm_changes_sign():
    witness = lspi.sample_complexity.witness
    terms = adversary.Problem(adversary.Start(*(np.array(witness[name]) for name in "ABSRK"))).terms
    assert 1 < witness["epsilon"] / (2 * terms["spread"]) < 1 + 1e-5
    assert constants.ITERATIONS(**terms, epsilon=witness["epsilon"]) == 1
    assert constants.ITERATIONS(**terms, epsilon=0.0238) <= 0


@pytest.mark.slow
def test_a_fixed_number_of_iterations_is_refuted(mutate):
    mutate(lspi.CORRECTED_ITERATIONS, to=12)
    [result] = lq.check(lspi.sample_complexity_corrected, fresh=True, jobs=1)
    assert (result.verdict, result.certified) == ("refuted", True)


@pytest.mark.parametrize(
    ("claim", "formula"),
    [
        (approximate.inexact_iteration_corrected, approximate.SHARP_TOLERANCE),
        (approximate.simplified_corrected, constants.TOLERANCE),
        (approximate.gain_converges, constants.TOLERANCE),
        (lspi.sample_complexity_corrected, lspi.ESTIMATION),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_too_loose_a_tolerance_is_caught(mutate, claim, formula):
    instance = SYSTEM | {"epsilon": 1e-12}
    assert lq.evaluate(claim, instance).violated is False
    mutate(formula, to=constants.mu / 10)
    assert lq.evaluate(claim, instance).violated


def test_too_few_iterations_are_refuted(mutate):
    mutate(approximate.STEPS, to=1)
    [result] = lq.check(approximate.simplified_corrected, seed=1, fresh=True, jobs=1)
    assert result.verdict == "refuted"
    assert result.certified


def test_a_rollout_of_order_one_over_epsilon_is_refuted(mutate):
    mutate(lspi.ROLLOUT, constants.epsilon)
    claim = lspi.rollout.but(along={"epsilon": lspi.rollout.rule.along["epsilon"]})
    assert lq.check(claim, budget="quick", seed=1, jobs=1)[0].verdict == "refuted"
