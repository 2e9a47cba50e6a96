"""Section 6.1.3 and Proposition 6.1.18: the checks can fail, and match values worked by hand."""

import math

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.bounds.policy_iteration import exact, metric


def check(claim):
    [result] = lq.check(claim, budget="quick", seed=1, fresh=True, jobs=1)
    return result


@pytest.mark.parametrize(
    ("claim", "formula", "factor"),
    [
        (exact.values_converge, exact.RATE, 0.5),
        (exact.riccati_operator_contracts, exact.RATE, 0.9),
        (exact.small_eps, exact.EPS_RANGE, 4),
        (exact.small_scaled_eps, exact.SCALED_EPS_RANGE, 4),
        (metric.translation, metric.CONTRACTION, 0.98),
        (metric.riccati_map_contracts, metric.CONTRACTION, 0.98),
        (metric.metric_from_norm, metric.METRIC_FROM_NORM, 0.98),
        (metric.norm_from_metric, metric.NORM_FROM_METRIC, 0.98),
        (metric.linear_norm_from_metric, metric.LINEAR_NORM_FROM_METRIC, 0.5),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_formula_scaled_past_its_tightness_is_refuted(mutate, claim, formula, factor):
    mutate(formula, factor)
    assert check(claim).verdict == "refuted"


@pytest.mark.parametrize("claim", [exact.iterates_stabilise, exact.values_decrease])
def test_a_step_in_the_wrong_direction_is_refuted(monkeypatch, claim):
    def backwards(A, B, S, R, K, iterations):
        improved = lq.algorithms.policy_iteration(A, B, S, R, K, iterations=1)[1]
        return [K, 2 * K - improved]

    monkeypatch.setattr(exact, "policy_iteration", backwards)
    assert check(claim).verdict == "refuted"


def test_one_step_on_a_scalar_system():
    # V₀ = 4/3, K₁ = −2/7, V₁ = (1 + 4/49)/(1 − 9/196) and ρ = (1/3)/(1 + 1/3).
    best = (1 + math.sqrt(65)) / 8
    values = {"A": 0.5, "B": 1, "S": 1, "R": 1, "K": 0, "iterations": 1}
    found = lq.evaluate(exact.values_converge, values)
    assert found.measured == pytest.approx(math.log(212 / 187 / best))
    assert found.bound == pytest.approx(math.log(4 / 3 / best) / 4)


def test_the_second_part_of_the_norm_bound_is_tightest_at_distance_one():
    found = lq.evaluate(metric.linear_norm_from_metric, {"A": np.eye(2), "B": np.diag([1, 2.718281])})
    assert found.tightness == pytest.approx(1 - 1 / math.e, rel=1e-6)
