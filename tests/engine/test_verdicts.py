"""What deterministic claims get, and that a faulty claim never passes."""

import inspect
import math

import numpy as np
import pytest
import scipy.linalg
import sympy

import lqrcheck as lq
from lqrcheck.errors import NumericalError
from lqrcheck.linalg import dlyap, inv, norm, spectral_radius

LQR = lq.families.lqr(n=(1, 3), d=1)
SCALAR = lq.Family(x=lq.inputs.scalar(0, 1))


def check(function, family=LQR, **options):
    [result] = lq.check(lq.claim(family, **options)(function), budget="quick")
    return result


def line_of(function, offset):
    return f"{__file__}:{inspect.getsourcelines(function)[1] + offset}"


def test_hypotheses_that_are_never_met_are_vacuous():
    def claim(A):
        lq.assume(norm(A) < 0, "impossible")
        return lq.le(0, 1)

    result = check(claim)
    assert (result.verdict, result.reason, result.examples) == ("inconclusive", "vacuous", 0)
    assert result.hypotheses["impossible"] > 1000


@pytest.mark.parametrize("decorator", [lq.whp(SCALAR, delta=0.1), lq.limit(SCALAR, sizes=[1, 4])])
def test_a_random_claim_can_be_vacuous_too(decorator):
    def claim(x, rng):
        lq.assume(x > 2, "impossible")
        return lq.le(rng.random(), 2)

    assert lq.check(decorator(claim))[0].reason == "vacuous"


def test_the_search_steers_into_a_rare_hypothesis_given_as_a_relation():
    def claim(x):
        lq.assume(lq.le(abs(x - 0.3217), 1e-4), "narrow")
        return lq.le(x, 0.3)

    assert lq.check(lq.claim(SCALAR)(claim))[0].verdict == "refuted"


def nan(A):
    return lq.le(np.sqrt(0.5 - norm(A)), 10)


def nothing(A):
    lq.le(norm(A), 1)


def boolean(A):
    return norm(A) >= 0


def raises(A):
    B = A + 1
    return lq.le(B["entry"], 1)


def unstable(A):
    return lq.le(0, norm(dlyap(A, np.eye(len(A)))))


def conjunction(A):
    return lq.le(norm(A), -1) and lq.le(0, 1)


@pytest.mark.parametrize(
    ("function", "offset", "words"),
    [
        (nan, 0, "NaN"),
        (nothing, 0, "not a relation"),
        (boolean, 0, "not a relation"),
        (raises, 2, "IndexError"),
        (unstable, 1, "hypothesis missing"),
        (conjunction, 1, "list of relations"),
    ],
)
def test_a_faulty_claim_points_to_its_line(function, offset, words):
    result = check(function)
    assert (result.verdict, result.reason) == ("inconclusive", "error")
    assert line_of(function, offset) in result.message
    assert words in result.message


@pytest.mark.parametrize("side", [lambda rng: math.nan, lambda rng: 1 / 0, lambda rng: rng.random(3)])
def test_a_faulty_random_claim_does_not_pass(side):
    [result] = lq.check(lq.whp(lq.families.fixed(), delta=0.1)(lambda rng: lq.le(side(rng), 2)))
    assert result.reason == "error"
    assert __file__ in result.message


def test_an_unknown_argument_is_refused_with_what_the_family_offers():
    with pytest.raises(lq.LqrcheckError, match=r"no input 'Q'.*A, B, S"):
        lq.claim(LQR)(lambda Q: lq.le(0, 1))


def test_a_claim_that_cannot_run_on_balls_is_never_refuted():
    def true(A):
        return lq.le(scipy.linalg.norm(A, 2), 2 * scipy.linalg.norm(A))

    def false(A):
        return lq.le(math.sqrt(norm(A)), norm(A))

    result = check(true)
    assert (result.verdict, result.certified) == ("supported", False)
    result = check(false)
    assert (result.verdict, result.reason) == ("inconclusive", "unconfirmed")
    assert line_of(false, 1) in result.message
    assert "math.sqrt" in result.message
    assert result.witness["A"]


def test_round_off_refutes_nothing():
    def residual(A, B, K, S):
        L = A + B @ K
        P = dlyap(L, S)
        return lq.eq(L.T @ P @ L - P + S, 0)

    assert check(residual).verdict == "supported"
    assert check(lambda x: lq.le((1e16 + x) - 1e16, x), SCALAR).verdict == "supported"
    assert check(lambda x: lq.le(x / (1 - 0.9), 10 * x), SCALAR).verdict == "supported"


def test_a_small_true_violation_is_still_refuted():
    result = check(lambda x: lq.le(x * (1 + 2.0**-28), x), SCALAR)
    assert (result.verdict, result.certified) == ("refuted", True)


def test_a_chain_reports_the_link_that_breaks():
    result = check(lambda A: lq.le(spectral_radius(A), norm(A), norm(A, "fro"), 1.2 * norm(A)))
    assert (result.verdict, result.link) == ("refuted", "link 3 of 3")


def test_a_bound_scaled_below_its_tightness_is_caught():
    def scaled(factor):
        return check(lambda A: lq.le(abs(np.trace(A)), factor * 10 * norm(A)))

    tightness = scaled(1).tightness
    assert tightness == pytest.approx(0.3)
    assert scaled(1.02 * tightness).verdict == "supported"
    assert scaled(0.98 * tightness).verdict == "refuted"


@pytest.mark.parametrize(
    ("relation", "tightness"),
    [
        (lq.le(1, 4), 0.25),
        (lq.ge(4, 1), 0.25),
        (lq.le(-4, -1), 0.25),
        (lq.le([1, 3], [4, 4]), 0.75),
        (lq.le(5, np.inf), 0),
        (lq.psd_le(np.diag([1.0, 2]), np.diag([4.0, 4])), 0.5),
        (lq.psd_le(np.diag([1.0, 2]), 8), 0.25),
        (lq.le(3, 2), 1.5),
        (lq.le(-1, -2), 2),
        (lq.le(1, 0), None),
        (lq.le(np.inf, 1), None),
        (lq.eq(np.inf, 1), None),
        (lq.psd_le(0, np.array([[1.0, 2], [2, 1]])), 4 / 3),
        (lq.eq(np.eye(2), 2 * np.eye(2)), 1.5),
    ],
)
def test_above_one_always_means_violated(relation, tightness):
    result = check(lambda: relation, lq.families.fixed())
    assert result.tightness == pytest.approx(tightness)
    assert result.verdict == ("supported" if tightness is not None and tightness <= 1 else "refuted")


def test_an_equality_hypothesis_holds_by_construction():
    def claim(A, B, rho, U):
        return [lq.eq(A, B @ U.T), lq.eq(U.T @ U, np.eye(U.shape[1])), lq.le(norm(A), rho)]

    result = check(claim, lq.families.cancelling_pairs(n=(1, 4)))
    assert (result.verdict, result.certified) == ("supported", True)


def test_an_input_that_only_approximates_its_meaning_refutes_nothing():
    family = lq.Family(n=(2, 3), Q=lambda draw, n: np.linalg.qr(draw.entries("G", n, n))[0])
    assert check(lambda Q: lq.le(1e6 * norm(inv(Q) - Q.T), 1e-12), family).verdict == "supported"
    result = check(lambda Q: lq.le(norm(Q - Q.T), 1), family)
    assert result.verdict == "refuted"
    assert np.allclose(np.linalg.svd(result.witness["Q"])[1], 1)


def test_a_claim_that_works_in_place_cannot_alter_its_instance():
    def claim(A):
        size = norm(A)
        A *= 0
        return lq.le(size, 3)

    assert norm(check(claim).witness["A"]) > 3


def test_notes_count_cases():
    def claim(x):
        lq.note("small" if x < 0.5 else "large")
        return lq.le(x, 2)

    result = check(claim, SCALAR)
    assert sum(result.notes.values()) == result.examples
    assert set(result.notes) == {"small", "large"}


def test_a_formula_runs_on_integers_arrays_and_balls():
    n, x = sympy.symbols("n x", positive=True)
    formula = lq.Formula(n**40 * sympy.sqrt(x) / 3 + sympy.Max(x, 1))
    assert formula(n=10, x=9) == pytest.approx(1e40)
    assert formula(n=1, x=np.array([0.25, 9])) == pytest.approx([7 / 6, 10])
    with lq.linalg.precision(200):
        assert formula(n=1, x=lq.linalg.to_balls(4.0)).rad() < 1e-50
    with pytest.raises(lq.LqrcheckError, match="sympy symbols"):
        lq.Formula("x + 1")


def test_probe_tells_a_needed_hypothesis_from_an_idle_one():
    @lq.claim(SCALAR)
    def claim(x):
        lq.assume(x <= 0.5, "small")
        lq.assume(x >= 0.1, "idle")
        return lq.le(x**2, 0.5)

    [probe] = lq.probe(claim, budget="quick")
    small, idle = probe.hypotheses
    assert (small["needed"], idle["needed"]) == (True, False)
    assert small["witness"]["x"] ** 2 > 0.5
    assert probe.tightness == pytest.approx(0.5, rel=0.02)


def test_failures_before_a_rare_hypothesis_are_not_counted_against_the_few_that_meet_it():
    def claim(x):
        if 0.5 < x < 0.6:
            raise NumericalError("too close to call")
        lq.assume(x < 0.02, "rare")
        return lq.le(x, 1)

    assert check(claim, SCALAR).verdict == "supported"
