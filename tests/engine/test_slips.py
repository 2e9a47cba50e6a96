"""Ordinary ways of writing a claim that must not lead to a wrong verdict."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.linalg import dlyap, norm

ONE = lq.families.fixed()
VECTORS = lq.Family(x=lq.inputs.vector(2), t=lq.inputs.scalar(0, 1.5))
SIZES = {"size": [10, 100, 1000, 10**4, 10**5]}


def check(claim):
    [result] = lq.check(claim, budget="quick")
    return result


def test_a_column_is_not_broadcast_against_a_flat_vector():
    result = check(lq.claim(VECTORS)(lambda x: lq.le(x[:, None], abs(x))))
    assert result.reason == "error"
    assert "(2, 1) and (2,)" in result.message


def test_every_condition_in_a_list_is_assumed():
    @lq.claim(VECTORS)
    def square(t):
        lq.assume([t > 0, t < 1], "unit")
        return lq.le(t * t, t)

    assert check(square).verdict == "supported"


def test_a_residual_that_never_became_a_ball_refutes_nothing():
    @lq.claim(lq.Family(n=(2, 4)), effort=0.1)
    def lyapunov(n):
        A = 0.9 * np.eye(n) + np.eye(n, k=1)
        P = dlyap(A, np.eye(n))
        return lq.eq(A.T @ P @ A - P + np.eye(n), 0)

    result = check(lyapunov)
    assert result.reason == "numerical"
    assert "Zero has no scale" in result.message


@pytest.mark.parametrize(
    ("values", "function", "refuted"),
    [
        ({"a": 0.1, "b": 0.2, "c": 0.3}, lambda a, b, c: lq.eq(a + b - c, 0), False),
        ({"a": 0.1, "b": 0.2, "c": 0.3000000000001}, lambda a, b, c: lq.eq(a + b - c, 0), True),
        ({"U": [[0.6, -0.8], [0.8, 0.6]]}, lambda U: lq.le(norm(U) - 1, 0), False),
        ({"rho": 0.999999}, lambda rho: lq.eq(1 / (1 - rho), 1e6), False),
        ({"rho": 0.999999}, lambda rho: lq.eq(1 / (1 - rho), 1e6 + 1), True),
    ],
)
def test_the_rounding_of_a_fixed_value_refutes_nothing(values, function, refuted):
    assert (check(lq.claim(lq.families.fixed(**values))(function)).verdict == "refuted") == refuted


def test_nan_is_an_error_also_where_balls_cannot_run():
    result = check(lq.claim(VECTORS)(lambda x, t: lq.le(np.linalg.det(np.diag(x)) * np.sqrt(1 - t), x @ x)))
    assert result.reason == "error"
    assert "NaN" in result.message


def test_a_root_of_negative_round_off_is_no_error():
    family = lq.Family(a=lq.inputs.scalar(0.1, 1), b=lq.inputs.scalar(0.1, 1))
    claim = lq.claim(family)(lambda a, b: lq.le(((a + b) ** 2 - a * a - 2 * a * b - b * b) ** 0.5 + a, 2))
    assert check(claim).verdict == "supported"


def test_each_trial_is_judged_by_its_own_relation():
    @lq.whp(ONE, delta=0.1)
    def either(rng):
        z = rng.standard_normal()
        return lq.le(z, 100) if z > 0 else lq.ge(z + 100, 1)

    assert check(either).verdict == "supported"


@pytest.mark.parametrize(
    "function", [lambda size: lq.le(size, np.log(0.05) / size), lambda size: lq.eq(1 / size**2, 1 / size)]
)
def test_a_rate_with_a_negative_bound_or_two_sides_is_an_error(function):
    assert check(lq.rate(ONE, along=SIZES)(function)).reason == "error"


def test_a_logarithm_must_name_a_direction():
    with pytest.raises(lq.LqrcheckError, match="logs"):
        lq.rate(ONE, along=SIZES, logs={"T": 1})


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (lambda k, x: lq.le(x * (1 + 1 / k) ** k, x * np.e), "supported"),
        (lambda k, x: lq.eq(x * (1 / k - 1 / (k + 1)), x / (k * (k + 1))), "supported"),
        (lambda k, x: lq.le(x * (1 + 1 / k) ** k, x * 2.71828), "refuted"),
    ],
)
def test_float_arithmetic_on_a_large_integer_refutes_nothing(function, verdict):
    family = lq.Family(k=(1, 10**9), x=lq.inputs.positive())
    assert check(lq.claim(family)(function)).verdict == verdict


def test_a_hypothesis_about_shared_trials_is_not_ignored():
    @lq.whp(ONE, delta=0.1, measure=lambda rng, trials: rng.standard_normal(trials))
    def conditional(measured):
        lq.assume(measured > 0, "positive")
        return lq.ge(measured, 0)

    result = check(conditional)
    assert result.reason == "error"
    assert "'positive'" in result.message


def test_one_of_refuses_text():
    with pytest.raises(lq.LqrcheckError, match="numbers"):
        lq.inputs.one_of(["fro", 2])
