"""Section 6.1.3 and Proposition 6.1.18: the checks can fail, and match values worked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.bounds import ch6_metric, ch6_policy_iteration


def check(claim, **changes):
    [result] = lq.check(replace(claim, **changes), budget="quick", seed=1, fresh=True, jobs=1)
    return result


@pytest.mark.parametrize(
    ("claim", "formula", "factor"),
    [
        (ch6_policy_iteration.values_converge, ch6_policy_iteration.RATE, 0.5),
        (ch6_policy_iteration.riccati_operator_contracts, ch6_policy_iteration.RATE, 0.9),
        (ch6_policy_iteration.small_eps, ch6_policy_iteration.EPS_RANGE, 4),
        (ch6_policy_iteration.small_scaled_eps, ch6_policy_iteration.SCALED_EPS_RANGE, 4),
        (ch6_metric.translation, ch6_metric.CONTRACTION, 0.98),
        (ch6_metric.riccati_map_contracts, ch6_metric.CONTRACTION, 0.98),
        (ch6_metric.metric_from_norm, ch6_metric.METRIC_FROM_NORM, 0.98),
        (ch6_metric.norm_from_metric, ch6_metric.NORM_FROM_METRIC, 0.98),
        (ch6_metric.linear_norm_from_metric, ch6_metric.LINEAR_NORM_FROM_METRIC, 0.5),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_formula_scaled_past_its_tightness_is_refuted(monkeypatch, claim, formula, factor):
    monkeypatch.setattr(formula, "expr", formula.expr * factor)
    assert check(claim).verdict == "refuted"


@pytest.mark.parametrize(
    "claim", [ch6_policy_iteration.iterates_stabilise, ch6_policy_iteration.values_decrease]
)
def test_a_step_in_the_wrong_direction_is_refuted(monkeypatch, claim):
    def backwards(A, B, S, R, K, iterations):
        improved = lq.algorithms.policy_iteration(A, B, S, R, K, iterations=1)[1]
        return [K, 2 * K - improved]

    monkeypatch.setattr(ch6_policy_iteration, "policy_iteration", backwards)
    assert check(claim).verdict == "refuted"


def test_one_step_on_a_scalar_system():
    # V₀ = 4/3, K₁ = −2/7, V₁ = (1 + 4/49)/(1 − 9/196) and ρ = (1/3)/(1 + 1/3).
    best = (1 + math.sqrt(65)) / 8
    values = {"A": 0.5, "B": 1, "S": 1, "R": 1, "K": 0, "iterations": 1}
    found = lq.evaluate(ch6_policy_iteration.values_converge, values)
    assert found.measured == pytest.approx(math.log(212 / 187 / best))
    assert found.bound == pytest.approx(math.log(4 / 3 / best) / 4)


def test_the_second_part_of_the_norm_bound_is_tightest_at_distance_one():
    found = lq.evaluate(ch6_metric.linear_norm_from_metric, {"A": np.eye(2), "B": np.diag([1, 2.718281])})
    assert found.tightness == pytest.approx(1 - 1 / math.e, rel=1e-6)
