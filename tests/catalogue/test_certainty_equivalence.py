"""Section 5.1: the counterexample, the measured sides, and that the checks can fail."""

import numpy as np
import pytest
import sympy

import lqrcheck as lq
from lqrcheck.bounds.certainty import cost, gains, rates, riccati
from lqrcheck.bounds.certainty.setting import Nominal
from lqrcheck.linalg import dare, lqr_gain, midpoint, precision, to_balls
from lqrcheck.systems import Optimum, average_cost, certainty_equivalence

MARGINAL = {"A": 1 + 1e-6, "A_hat": 1 - 1e-6, "B": 1, "B_hat": 1, "R": 1, "S": 1e-12}
SYSTEM = {
    "A": np.array([[0.6, 0.5], [-0.1, 1.1]]),
    "B": np.array([[0.3], [1]]),
    "S": np.array([[2, 0.2], [0.2, 3]]),
    "R": np.array([[1.5]]),
}
ERRORS = np.array([[0.3, -1], [0.5, 0.2]]), np.array([[-0.7], [0.4]])


def unmet(result):
    return [name for name, holds in result.assumptions.items() if not holds]


@pytest.mark.parametrize("extra", [{}, {"tau": 1, "rho": 0.99999859, "sigma_w": 2}])
def test_the_counterexample_meets_every_printed_hypothesis(extra):
    result = lq.evaluate("thm-5.1.1", MARGINAL | extra)
    assert unmet(result) == []
    assert (result.violated, result.certified, result.measured) == (True, True, np.inf)
    assert result.bound == pytest.approx(0.145 * extra.get("sigma_w", 1) ** 2, rel=0.01)


def test_the_repair_excludes_the_counterexample():
    result = lq.evaluate("thm-5.1.1/corrected", MARGINAL)
    assert unmet(result) == ["λ_min(S) ≥ 1"]
    assert not result.violated


@pytest.mark.parametrize("size", [0.1, 1e-8, 1e-25])
def test_differences_in_floats_match_subtraction_in_balls(size):
    errors = [size * error for error in ERRORS]
    nominal = Nominal(Optimum(**SYSTEM), *errors)
    with precision(512):
        A, B, S, R = map(to_balls, SYSTEM.values())
        estimate = A + to_balls(errors[0]), B + to_balls(errors[1]), S, R
        K, K_hat = lqr_gain(A, B, S, R), certainty_equivalence(*estimate)
        gap = average_cost(A, B, S, R, K_hat, sigma_w=2) - average_cost(A, B, S, R, K, sigma_w=2)
        exact = [midpoint(x) for x in (dare(*estimate) - dare(A, B, S, R), K_hat - K, gap)]
    for ours, theirs in zip((nominal.value_error, nominal.gain_error, nominal.gap(2)), exact, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)


@pytest.mark.parametrize("id", ["thm-5.1.1", "thm-5.1.1/corrected", "prop-5.1.3/b-corrected", "prop-5.1.5"])
def test_a_system_and_its_estimate_are_enough_to_evaluate(id):
    estimate = {"A_hat": SYSTEM["A"] + 1e-12 * ERRORS[0], "B_hat": SYSTEM["B"] + 1e-12 * ERRORS[1]}
    result = lq.evaluate(id, SYSTEM | estimate)
    assert unmet(result) == []
    assert result.certified
    assert 0 < result.measured <= result.bound


def test_the_power_zero_does_not_count_towards_tightness():
    values = {"A": 0, "B": 1, "S": 1, "R": 1, "A_hat": 1e-3, "B_hat": 1, "rho": 0.5}
    assert lq.evaluate("prop-5.1.3/b-corrected", values).tightness == pytest.approx(5e-4 / 0.75, rel=1e-3)


def test_the_two_parts_of_the_loop_shift_add_up_to_it():
    nominal = Nominal(Optimum(**SYSTEM), *(0.1 * error for error in ERRORS))
    E, F = gains.loop_shift(nominal)
    np.testing.assert_allclose(E @ nominal.optimum.L + F, nominal.L_hat - nominal.optimum.L, rtol=1e-9)


def test_a_pinned_estimate_is_the_one_checked():
    claim = cost.gap_corrected.pin(SYSTEM | {"A_hat": SYSTEM["A"] + 0.1, "B_hat": SYSTEM["B"]})
    [result] = lq.check(claim, budget="quick")
    assert result.reason == "vacuous"


def test_the_direct_bound_on_its_worst_scalar_system():
    b, eps = 2.0**-13, 2.0**-40
    values = {"A": 1 + b, "B": b, "S": 1, "R": 1, "A_hat": 1 + b + eps, "B_hat": b - eps}
    result = lq.evaluate("prop-5.1.5", values)
    assert unmet(result) == []
    assert result.tightness == pytest.approx((1 + np.sqrt(2)) / 32, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "claim", "factor"),
    [
        (cost.GAP, cost.gap_corrected, 1e-7),
        (gains.MINIMISER, gains.minimisers, 0.1),
        (gains.GAIN, gains.gain, 1e-3),
        (gains.HALFWAY, gains.stability_corrected, 0.9),
        (riccati.CONTROLLABLE, riccati.direct, 0.02),
    ],
)
def test_a_bound_below_its_tightness_is_refuted(mutate, formula, claim, factor):
    mutate(formula, factor)
    [result] = lq.check(claim.but(effort=0.2), budget="quick")
    assert (result.verdict, result.certified) == ("refuted", True)


def test_a_wrong_power_of_the_error_is_refuted(mutate):
    mutate(rates.STABILISABLE, sympy.Symbol("eps", positive=True))
    claim = rates.operator
    [result] = lq.check(claim.but(along={"share": claim.rule.along["share"]}), budget="quick")
    assert result.verdict == "refuted"


@pytest.mark.slow
def test_a_riccati_bound_without_the_stability_margin_is_refuted(mutate):
    tau, rho, v = sympy.symbols("tau rho v", positive=True)
    mutate(rates.STABILISABLE, (1 - rho**2) / tau**2 / sympy.sqrt(1 + v))
    assert lq.check(rates.operator, fresh=True, jobs=1)[0].verdict == "refuted"


@pytest.mark.slow
def test_a_gap_that_depends_on_gamma_squared_alone_is_refuted(mutate):
    sigma_w, d, Gamma, eps = sympy.symbols("sigma_w d Gamma eps", positive=True)
    mutate(rates.GAP, to=sigma_w**2 * d * Gamma**2 * eps**2)
    assert lq.check(rates.gap, fresh=True, jobs=1)[0].verdict == "refuted"


def test_a_gap_linear_in_the_error_is_refuted(monkeypatch):
    monkeypatch.setattr(Nominal, "gap", lambda self, sigma_w: np.linalg.norm(self.gain_error))
    claim = rates.gap
    [result] = lq.check(claim.but(along={"share": claim.rule.along["share"]}), budget="quick")
    assert result.verdict == "refuted"


@pytest.mark.slow
def test_the_search_finds_a_counterexample_unaided():
    results = lq.check(cost.gap, fresh=True, budget="thorough")
    assert [(result.verdict, result.certified) for result in results] == [("refuted", True)]
    assert lq.evaluate("thm-5.1.1", results[0].witness).violated


@pytest.mark.slow
@pytest.mark.parametrize(("id", "least"), [("prop-5.1.2", 0.14), ("prop-5.1.5", 0.07)])
def test_the_search_reaches_the_known_tightness(id, least):
    [result] = lq.check(id)
    assert result.verdict == "supported"
    assert result.tightness >= least
