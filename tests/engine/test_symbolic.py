"""`lq.symbolic` on claims whose answers are known. Each docstring gives the reason."""

from dataclasses import replace

import numpy as np
import pytest
import sympy
from sympy import Rational, exp, log, sqrt

import lqrcheck as lq

UNIT, POSITIVE, REAL = (0, 1), (0, np.inf), (-np.inf, np.inf)
#: Kept out of the module's names, where pytest would collect each as a claim that should pass.
CLAIMS, KNOWN = {}, []

_u = sympy.Symbol("u", positive=True)
RATIO = lq.Formula((1 - _u**2) / (1 - _u))
HALF = lq.Formula(0.5 * _u)


def known(outcome, says="", **domain):
    """State a claim, with its verdict or the reason for none, and words that its message must have."""

    def decorate(function):
        claim = CLAIMS[function.__name__] = lq.symbolic(domain)(function)
        KNOWN.append(pytest.param(claim, outcome, says, id=claim.id))
        return function

    return decorate


def check(claim):
    [result] = lq.check(claim, budget="quick")
    return result


def outcome_of(claim):
    result = check(claim)
    return result.reason or result.verdict


# Strict inequalities


@known("refuted", a=POSITIVE, b=POSITIVE)
def false_strict_inequality(a, b):
    """It fails at a = b."""
    return lq.lt(2 * a * b, a**2 + b**2)


@known("refuted", "x = 5/13", x=UNIT)
def tie_off_the_grid(x):
    """The square vanishes at 5/13."""
    return lq.lt(0, (13 * x - 5) ** 2)


@known("refuted", "x = sqrt(2)", x=(0, 2))
def tie_at_an_irrational(x):
    """The sides differ by (x² − 2)²."""
    return lq.lt(4 * x**2, x**4 + 4)


@known("refuted", a=POSITIVE, b=POSITIVE)
def tie_on_a_line(a, b):
    """It fails where 7a = 13b + 3."""
    return lq.lt(0, (7 * a - 13 * b - 3) ** 2)


@known("proved", x=UNIT)
def tie_only_at_an_end(x):
    """x(1 − x) vanishes only at the ends, which are left out."""
    return lq.lt(x**2, x)


@known("proved", x=(0, sqrt(2) - 1))
def strict_with_a_surd(x):
    """It says (1 + √2)x < 1."""
    return lq.lt(sqrt(2) * x / (1 - x), 1)


@known("proved", a=REAL, b=REAL)
def strict_in_two_variables(a, b):
    """The gap is (a − b/2)² + 3b²/4 + 1."""
    return lq.lt(a * b, a**2 + b**2 + 1)


@known("refuted", x=UNIT)
def thin_violation(x):
    """It fails within 1e-10 of 5/13."""
    return lq.le(1e-20, (x - Rational(5, 13)) ** 2)


# Symbols of the claim's own


@known("refuted", "z = -3/2")
def never_pass_own_real_symbol():
    """It fails at every z < 0."""
    z = sympy.Symbol("z", real=True)
    return lq.le((1 - z) ** 2, 1 + z**2)


@known("refuted")
def own_real_symbol_in_a_cubic():
    """It fails at z = −2."""
    z = sympy.Symbol("z", real=True)
    return lq.le(0, z**3 - z + 1)


@known("proved")
def own_real_symbol_in_a_square():
    """The gap is (z − 1)²."""
    z = sympy.Symbol("z", real=True)
    return lq.le(2 * z, 1 + z**2)


@known("proved")
def own_integer_is_not_refuted_at_a_fraction():
    """n² ≥ n from 1 on, though not at ½."""
    n = sympy.Symbol("n", integer=True, positive=True)
    return lq.le(n, n**2)


@known("proved", "wherever")
def identity_in_own_symbols():
    """No domain is stated for z, so this is about rational functions."""
    z = sympy.Symbol("z", real=True)
    return lq.eq((1 - z**2) / (1 - z), 1 + z)


# Branches


@known("unconfirmed", "branches", x=(0, 2))
def never_pass_branch_on_a_symbol(x):
    """It fails at x = 1, a branch that a symbol never takes."""
    return lq.le(5 if x == 1 else x, 2)


@known("unconfirmed", "branches", x=UNIT)
def branch_on_unequal(x):
    """It fails at 5/13."""
    return lq.le(x if 13 * x != 5 else 5, 2)


@known("unconfirmed", "branches", x=UNIT)
def branch_on_a_function(x):
    """It fails at 25/169."""
    return lq.le(5 if Rational(5, 13) == sqrt(x) else x, 2)


@known("unconfirmed", "branches", x=(0, 20))
def branch_on_a_list(x):
    """It fails at 17."""
    return lq.le(50 if x in [17, 30] else x, 20)


@known("unconfirmed", "branches", x=(0, 20))
def branch_on_a_set(x):
    """It fails at 17, and a set compares only hashes."""
    return lq.le(50 if x in {17, 30} else x, 20)


@known("unconfirmed", "branches", x=UNIT)
def branch_on_truth(x):
    """It fails at 5/13."""
    return lq.le(x if 13 * x - 5 else 5, 2)


@known("unconfirmed", "branches", x=UNIT)
def branch_on_type(x):
    """It fails for every number."""
    return lq.le(5 if isinstance(x, Rational) else x, 2)


@known("error", "sympy.Max", x=(0, 3))
def builtin_max(x):
    """It fails above 2, and Python cannot order x and 1."""
    return lq.le(max(x, 1), 2)


@known("proved", x=UNIT)
def branch_never_taken(x):
    """x is never 1."""
    return lq.le(5 if x == 1 else x, 2)


# Points with no value


@known("unconfirmed", "no value at x = 1", x=(0, 2))
def never_pass_pole_inside(x):
    """It has no value at x = 1."""
    return lq.le(1 / (1 - x), 1 / (1 - x) + 1)


@known("unconfirmed", "no value at x = 0", x=(-1, 1))
def cancelled_quotient(x):
    """It is 0/0 at 0."""
    return lq.eq(x / x, 1)


@known("unconfirmed", "no value at x = 1", x=(0, 2))
def cancelled_difference(x):
    """It is ∞ − ∞ at 1."""
    return lq.le(1 / (1 - x) - 1 / (1 - x), 1)


@known("unconfirmed", "no value at x = 1", x=(0, 2))
def pole_in_a_formula(x):
    """The formula is 0/0 at 1."""
    return lq.eq(RATIO.at(u=x) * (1 - x), 1 - x**2)


@known("unconfirmed", "no value", a=UNIT, b=UNIT)
def pole_on_a_diagonal(a, b):
    """It is 0/0 at a = b."""
    return lq.eq((a**2 - b**2) / (a - b), a + b)


@known("proved", x=UNIT)
def pole_outside(x):
    """The pole is at an end."""
    return lq.eq(RATIO.at(u=x), 1 + x)


@known("unconfirmed", "no value", x=(0, 2))
def squared_root(x):
    """The root is not real below 1."""
    return lq.le(sqrt(x - 1) ** 2, x)


@known("unconfirmed", "no value", x=(-1, 1))
def undone_logarithm(x):
    """The logarithm is not real below 0."""
    return lq.eq(exp(log(x)), x)


@known("unconfirmed", "no value", x=UNIT)
def complex_sides(x):
    """Complex numbers have no order."""
    return lq.le(x + sympy.I, x + sympy.I + 1)


# Domains


@known("vacuous", x=(1, 0))
def empty_interval(x):
    """Nothing lies above 1 and below 0."""
    return lq.le(x, 1)


@known("vacuous", x=(1, 2), y=(lambda x: x, 1))
def empty_dependent_interval(x, y):
    """y would lie above x > 1 and below 1."""
    return lq.le(y, x)


@known("proved", x=POSITIVE, y=(lambda x: x, 1))
def partly_empty_interval(x, y):
    """Wherever there is a y, it exceeds x."""
    return lq.le(x, y)


# Floats


@known("refuted", x=POSITIVE)
def absorbed_coefficient(x):
    """The left side is larger by 1e-20 x."""
    return lq.le(1.0 * x + 1e-20 * x, x)


@known("refuted", x=UNIT)
def absorbed_beside_a_function(x):
    """The left side is larger by 1e-20 eˣ."""
    return lq.le(1.0 * exp(x) + 1e-20 * exp(x), exp(x))


@known("refuted", x=UNIT)
def absorbed_beside_a_formula(x):
    """The left side is larger by 1e-20 x."""
    return lq.le(HALF.at(u=x) + 1e-20 * x, x / 2)


@known("refuted", x=UNIT)
def absorbed_among_sympy_floats(x):
    """The left side is larger by 1e-20 x."""
    return lq.le(sympy.Float(1.0) * x + sympy.Float(1e-20) * x, x)


@known("proved", x=POSITIVE)
def decimals_are_exact(x):
    """One tenth and two tenths make three."""
    return lq.eq(0.1 * x + 0.2 * x, 0.3 * x)


# Hypotheses


@known("proved", x=UNIT)
def true_symbolic_hypothesis(x):
    """(1 + 2x)(1 − x) − 1 = x(1 − 2x)."""
    lq.assume(lq.le(x, 0.5), "small")
    return lq.le(1 / (1 - x), 1 + 2 * x)


@known("refuted", x=UNIT)
def hypothesis_too_weak(x):
    """It fails above ½."""
    lq.assume(x <= 0.51, "small")
    return lq.le(1 / (1 - x), 1 + 2 * x)


@known("refuted", "x = 1/2", x=UNIT)
def tie_on_the_edge_of_a_hypothesis(x):
    """The sides are equal at ½."""
    lq.assume(lq.le(x, 0.5), "small")
    return lq.lt(1 / (1 - x), 1 + 2 * x)


@known("vacuous", x=UNIT)
def hypotheses_that_clash(x):
    """Nothing is below ¼ and above ½."""
    lq.assume(x < 0.25, "small")
    lq.assume(x > 0.5, "large")
    return lq.le(x, 2)


@known("proved", a=POSITIVE, b=POSITIVE)
def hypothesis_on_a_product(a, b):
    """a + b ≥ 2√(ab)."""
    lq.assume(lq.ge(a * b, 1), "large")
    return lq.ge(a + b, 2)


@known("proved", a=UNIT, b=UNIT)
def hypothesis_of_equality(a, b):
    """a(1 − a) ≤ ¼."""
    lq.assume(a + b == 1, "weights")
    return lq.le(a * b, 0.25)


@known("proved", x=(0, 2))
def hypothesis_removes_a_pole(x):
    """The only pole is at 1."""
    lq.assume(x != 1, "off the pole")
    return lq.eq((1 - x**2) / (1 - x), 1 + x)


# Everyday algebra


@known("proved", a=POSITIVE, b=POSITIVE)
def mean_of_two(a, b):
    """The gap is (√a − √b)²/2."""
    return lq.le(sqrt(a * b), (a + b) / 2)


@known("proved", a=POSITIVE, b=POSITIVE)
def root_of_a_sum(a, b):
    """Square both sides."""
    return lq.le(sqrt(a + b), sqrt(a) + sqrt(b))


@known("proved", a=REAL, b=REAL, c=REAL)
def three_squares(a, b, c):
    """The gap is the sum of the squared differences."""
    return lq.le((a + b + c) ** 2, 3 * (a**2 + b**2 + c**2))


@known("proved", a=REAL, b=REAL, e=POSITIVE)
def young(a, b, e):
    """The gap is (ea − b)²/e."""
    return lq.le(2 * a * b, e * a**2 + b**2 / e)


@known("proved", a=REAL, b=REAL)
def triangle(a, b):
    """The triangle inequality."""
    return lq.le(abs(a + b), abs(a) + abs(b))


@known("proved", a=POSITIVE, b=POSITIVE)
def larger_of_two(a, b):
    """Each is below the sum."""
    return lq.le(sympy.Max(a, b), a + b)


@known("proved", x=UNIT)
def root_near_one(x):
    """Squaring leaves x²/4."""
    return lq.le(sqrt(1 - x), 1 - x / 2)


@known("proved", x=(-1, np.inf))
def tangent_of_the_logarithm(x):
    """The logarithm is concave."""
    return lq.le(log(1 + x), x)


@known("proved", x=UNIT)
def derivative_in_an_argument(x):
    """The derivative is 1/(1 − x)²."""
    return lq.ge(sympy.diff(1 / (1 - x), x), 1)


@known("proved", a=UNIT, b=UNIT)
def arrays_of_arguments(a, b):
    """Entry by entry, a square is the smaller."""
    return lq.le(np.array([a, b]) ** 2, np.array([a, b]))


# Pieces, matrices, several variables and other functions


@known("proved", x=(-1, 1))
def guarded_pieces(x):
    """Each piece is at most 1."""
    return lq.le(sympy.Piecewise((x**2, x < 0), (x, True)), 1)


@known("refuted", "x = 1", x=(0, 2))
def piece_at_one_point(x):
    """The first piece is 5."""
    return lq.le(sympy.Piecewise((5, x == 1), (x, True)), 2)


@known("unconfirmed", "no value", x=(0, 2))
def missing_piece(x):
    """No piece covers x ≥ 1."""
    return lq.le(0, sympy.Piecewise((x, x < 1)))


@known("unconfirmed", "branches")
def branch_on_an_own_symbol():
    """It fails at z = 1."""
    return lq.le(5 if sympy.Symbol("z", real=True) == 1 else 0, 2)


@known("unconfirmed", "branches", x=(0, 2))
def branch_that_hides_a_hypothesis(x):
    """At 1 nothing is assumed, and it fails."""
    if x == 1:
        return lq.le(5, 2)
    lq.assume(x < 1, "small")
    return lq.le(x, 2)


@known("unconfirmed", "no value at x = 1", x=(0, 2))
def pole_of_an_inverse(x):
    """The matrix is singular at 1."""
    M = sympy.Matrix([[1, x], [x, 1]])
    return lq.eq((M.inv() * M).applyfunc(sympy.cancel), sympy.eye(2))


@known("unconfirmed", "value", x=(0, 2))
def pole_of_a_tangent(x):
    """π/2 lies inside."""
    return lq.le(0, sympy.tan(x) ** 2)


@known("unconfirmed", "no value at x = sqrt(2)", x=(0, 2))
def pole_at_an_irrational(x):
    """It divides by zero at √2."""
    return lq.le(0, 1 / (x**2 - 2) ** 2)


@known("refuted", x=UNIT)
def absorbed_inside_a_function(x):
    """The factor exceeds 1 by 1e-20."""
    return lq.le(exp(1e-20) * x, x)


@known("refuted", x=UNIT)
def absorbed_in_a_matrix(x):
    """The left side is larger by 1e-20 x."""
    return lq.le((sympy.Matrix([[1.0, 1e-20]]) * sympy.Matrix([x, x]))[0], x)


@known("refuted", a=REAL, b=REAL)
def tie_at_one_point_of_a_plane(a, b):
    """It fails only at (5/13, 3/7)."""
    return lq.lt(0, (13 * a - 5) ** 2 + (7 * b - 3) ** 2)


@known("refuted", a=UNIT, b=UNIT)
def tie_on_a_circle(a, b):
    """It fails where a² + b² = 3/7."""
    return lq.lt(0, (7 * a**2 + 7 * b**2 - 3) ** 2)


@known("refuted", a=REAL, b=REAL)
def thin_violation_in_a_plane(a, b):
    """It fails in a small disc."""
    return lq.le(1e-12, (13 * a - 5) ** 2 + (7 * b - 3 * a) ** 2)


@known("refuted", "x = sqrt(2)", x=POSITIVE)
def hypothesis_met_at_one_point(x):
    """√2 exceeds 1.4."""
    lq.assume(lq.eq(x**2, 2), "root")
    return lq.le(x, 1.4)


@known("proved", x=REAL)
def hypothesis_makes_a_root_real(x):
    """√y ≤ (y + 1)/2."""
    lq.assume(x >= 1, "large")
    return lq.le(sqrt(x - 1), x / 2)


@known("proved", a=REAL, b=REAL, c=REAL, d=REAL)
def cauchy_schwarz(a, b, c, d):
    """The gap is (ad − bc)²."""
    return lq.le((a * c + b * d) ** 2, (a**2 + b**2) * (c**2 + d**2))


@known("proved", a=POSITIVE, b=POSITIVE, c=POSITIVE)
def mean_of_three(a, b, c):
    """The arithmetic mean of the cubes is above the geometric."""
    return lq.le(3 * a * b * c, a**3 + b**3 + c**3)


@known("proved", a=REAL, b=REAL)
def euclidean_norm(a, b):
    """The 2-norm is below the 1-norm."""
    return lq.le(sqrt(a**2 + b**2), abs(a) + abs(b))


@known("proved", r=UNIT, k=POSITIVE)
def decay(r, k):
    """A positive power of a fraction is below 1."""
    return lq.lt(r**k, 1)


@known("refuted", r=(1, 2), k=POSITIVE)
def growth(r, k):
    """The power is unbounded."""
    return lq.le(r**k, 1000)


@known("proved", x=REAL)
def tangent_of_the_exponential(x):
    """The exponential is convex."""
    return lq.le(1 - x, exp(-x))


@known("proved", a=POSITIVE, b=POSITIVE)
def logarithm_of_a_product(a, b):
    """Both are positive."""
    return lq.eq(log(a * b), log(a) + log(b))


@known("proved", a=POSITIVE, b=POSITIVE)
def increasing_functions(a, b):
    """Both functions increase."""
    return [lq.lt(log(a), log(a + b)), lq.le(exp(a), exp(2 * a))]


@known("refuted", a=POSITIVE, b=POSITIVE)
def logarithm_is_not_subadditive(a, b):
    """It fails at a = b = 1."""
    return lq.le(log(a + b), log(a) + log(b))


@known("proved", x=POSITIVE)
def constants(x):
    """π < 22/7."""
    return lq.lt(sympy.pi * x, 22 * x / 7)


@known("proved", x=UNIT)
def finite(x):
    """It has a value."""
    return lq.lt(1 / x, np.inf)


@known("proved", x=(0, 2))
def substitution_for_an_argument(x):
    """1 + x² is least at 0."""
    return lq.le((1 + x**2).subs(x, 0), 1 + x**2)


@pytest.mark.parametrize(("claim", "outcome", "says"), KNOWN)
def test_known_answer(claim, outcome, says):
    result = check(claim)
    assert (result.reason or result.verdict) == outcome, result.message
    assert says in result.message


def test_symbolic_claims():
    def verdict(function):
        return outcome_of(lq.symbolic({"rho": (0, 1), "gamma": (lambda rho: rho, 1)})(function))

    assert verdict(lambda rho, gamma: lq.le(1 / (1 - (1 + rho) ** 2 / 4), 4 / (1 - rho**2))) == "proved"
    assert verdict(lambda rho, gamma: lq.le(rho**2, gamma)) == "proved"
    assert verdict(lambda rho, gamma: lq.le(rho * (1 - rho), 0.25)) == "proved"
    assert verdict(lambda rho, gamma: lq.le(rho * (1 - rho), 0.24)) == "refuted"
    assert verdict(lambda rho, gamma: lq.le(sympy.sqrt(2) * rho, 1.4)) == "refuted"
    assert verdict(lambda rho, gamma: lq.eq(rho * gamma, rho**2)) == "refuted"
    assert verdict(lambda rho, gamma: lq.le(sympy.sin(rho), rho)) == "unconfirmed"


def test_a_symbolic_claim_reads_a_float_as_the_number_meant_or_refuses_it():
    positive = lq.symbolic({"x": (0, np.inf)})
    assert check(positive(lambda x: lq.eq(1 / 3 * x + 0.1, x / 3 + 1 / 10))).verdict == "proved"
    result = check(positive(lambda x: lq.eq(2**0.5 * x, sympy.sqrt(2) * x)))
    assert result.reason == "error"
    assert "rounded" in result.message


def test_a_counterexample_meets_the_hypotheses():
    assert 0.5 < check(CLAIMS["hypothesis_too_weak"]).witness["x"] <= 0.51


def test_a_dropped_hypothesis_is_not_used():
    assert list(check(CLAIMS["true_symbolic_hypothesis"]).hypotheses) == ["small"]
    assert outcome_of(replace(CLAIMS["true_symbolic_hypothesis"], dropped=frozenset(["small"]))) == "refuted"


def test_eval_reports_hypotheses():
    inside, outside = (lq.evaluate(CLAIMS["true_symbolic_hypothesis"], {"x": x}) for x in (0.25, 0.75))
    assert inside.assumptions == {"x in range": True, "small": True}
    assert outside.assumptions == {"x in range": True, "small": False}
    assert outside.margins["small"] == {"left": 0.75, "sign": "≤", "right": 0.5, "ratio": 1.5}
    assert (outside.measured, outside.bound, outside.violated) == (4, 2.5, False)


def test_eval_sees_a_tie():
    assert lq.evaluate(CLAIMS["false_strict_inequality"], {"a": 2, "b": 2}).violated is True
    assert lq.evaluate(CLAIMS["false_strict_inequality"], {"a": 2, "b": 3}).violated is False


def test_eval_names_a_pole():
    with pytest.raises(lq.LqrcheckError, match="no value"):
        lq.evaluate(CLAIMS["cancelled_quotient"], {"x": 0})


def test_sympy_is_left_as_it_was():
    assert outcome_of(CLAIMS["builtin_max"]) == "error"
    assert (_u == 1) is False
    assert (0.5 * _u).atoms(sympy.Float) == {sympy.Float(0.5)}
