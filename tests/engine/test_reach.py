"""What a verdict says of its own reach, and that every interface gets the same rules."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, norm

NOISE = lq.Family(sigma=lq.inputs.positive(0.1, 10))
MILD = lq.families.lqr(n=(1, 3), margin=0.2, coupling=1, scale=2)
SIZES = [16, 64, 256, 1024, 4096]


def outcome(claim, **options):
    [result] = lq.check(claim, **options)
    return result.reason or result.verdict


def exact_rate(power):
    return lq.rate(NOISE, along={"size": SIZES})(lambda sigma, size: lq.le(sigma * size**power, sigma))


def sampled_rate(power):
    return lq.rate(NOISE, along={"size": SIZES})(
        lambda size, trials, rng: lq.le(rng.standard_normal((trials, size)).sum(1) ** 2, size ** (1 - power))
    )


def sampled_limit(error):
    return lq.limit(NOISE, sizes=[4, 16])(
        lambda size, trials, rng: lq.eq(rng.exponential(1 + error, trials), 1)
    )


def tail(rate):
    return lq.whp(NOISE, delta=0.05)(lambda trials, rng: lq.ge(rng.random(trials), rate or 0.045))


@pytest.mark.parametrize(
    "claim", [exact_rate, pytest.param(sampled_rate, marks=pytest.mark.slow), sampled_limit, tail]
)
def test_an_error_past_what_would_have_been_missed_is_not(claim):
    [result] = lq.check(claim(0))
    assert result.verdict == "supported"
    assert 0 < result.misses < 0.1
    assert outcome(claim(1.5 * result.misses)) in ("refuted", "unsettled", "underpowered")
    assert outcome(claim(max(0.02, 4 * result.misses))) == "refuted"


def test_the_exponent_comes_with_its_interval():
    [curve] = lq.check(sampled_rate(0.25))[0].curves
    low, high = curve["slope_interval"]
    assert 0.15 < low < 0.25 < high < 0.35


@pytest.mark.parametrize("refusal", [KeyError, ValueError, lambda: lq.assume(False, "in range")])
def test_a_ladder_ends_where_its_claim_refuses(refusal):
    def growing(sigma, size):
        if size > SIZES[-1]:
            raise refusal()
        return lq.le(sigma * size, sigma)

    [result] = lq.check(lq.rate(NOISE, along={"size": SIZES})(growing))
    assert result.reason == "unsettled"
    assert "could not be extended" in result.message


def test_an_extended_ladder_gives_the_same_result_on_two_workers():
    @lq.rate(NOISE.extend(x=lq.inputs.positive(1, 100)), along={"x": [1, 3, 10, 30, 100]})
    def late(sigma, x):
        return lq.le(sigma * (1 - np.exp(-x / 60)), sigma)

    [alone], [shared] = (lq.check(late, jobs=jobs) for jobs in (1, 2))
    assert (alone.verdict, alone.curves[0]["x"][-1]) == ("supported", 1000)
    assert shared == alone


def test_a_matrix_that_only_rounding_makes_singular_is_no_finding():
    @lq.limit(lq.Family(x=lq.inputs.positive(1e-18, 1)), sizes=[1000, 4000, 16000])
    def nearly_singular(x, size):
        return lq.eq(x * inv(np.ones((2, 2)) + np.diag([0, x]))[1, 1] * (1 + 1 / size), 1)

    assert outcome(nearly_singular) == "supported"


def test_a_given_system_is_judged_by_the_same_rules():
    @lq.rate(MILD, along={"size": SIZES})
    def close(A, B, K, size):
        return lq.le((1 + norm(A + B @ K)) * size**0.6, size**0.5)

    assert outcome(close, system={"A": 0.5, "B": 1}) == "refuted"


def test_probe_uses_the_same_rules():
    @lq.rate(lq.Family(p=lq.inputs.scalar(0.3, 0.6)), along={"size": SIZES})
    def power(p, size):
        lq.assume(lq.le(p, 0.5), "p ≤ ½")
        return lq.le(size**p, size**0.5)

    @lq.symbolic({"x": (0, 1)})
    def pole(x):
        lq.assume(x < 0.5, "small")
        lq.assume(x > 0.1, "idle")
        return lq.le(1 / (1 - x), 2)

    assert [[each["needed"] for each in probe.hypotheses] for probe in lq.probe(power, pole)] == [
        [True],
        [True, False],
    ]


def test_the_lqr_family_keeps_its_margin():
    claim = lq.claim(MILD)(lambda A, B, K: lq.le(lq.linalg.spectral_radius(A + B @ K), 0.8001))
    assert outcome(claim) == "supported"


def test_an_unstable_loop_after_the_hypotheses_is_shown():
    @lq.claim(MILD)
    def perturbed(A, B, K, K_hat, n):
        lq.assume(lq.le(norm(K_hat - K), 1), "near")
        return lq.ge(norm(dlyap(A + B @ K_hat, np.eye(n))), 1)

    [result] = lq.check(perturbed, budget="quick")
    assert result.reason == "error"
    A, B, K_hat = (np.array(result.witness[name]) for name in ("A", "B", "K_hat"))
    assert lq.linalg.spectral_radius(A + B @ K_hat) >= 1


PLAIN = """
import numpy as np
import scipy.linalg
import lqrcheck as lq

@lq.claim(lq.Family(n=(1, 2), X=lq.inputs.matrix("n", "n")))
def radius_is_norm(X):
    return lq.le(scipy.linalg.norm(X, 2), abs(scipy.linalg.eigvals(X)).max())
"""


def test_a_violation_that_balls_cannot_check_is_not_hidden(cli, tmp_path):
    (tmp_path / "plain.py").write_text(PLAIN)
    run = cli("eval", "plain.py", "--set", "X=[[1, 5], [0, 1]]")
    assert run.status == 1
    assert "Warning: float64 shows a violation" in run.out
    [result] = cli("check", "plain.py", "--budget", "quick", "--jobs", 1, "--json", "out.json").results
    assert result["reason"] == "unconfirmed"
    assert result["by_dimension"]["n=2"] is None or result["by_dimension"]["n=2"] > 10


def test_an_erratum_has_a_weight():
    assert lq.Erratum("typo", "", "x").weight == "misprint"
    assert lq.Erratum("missing hypothesis", "", "x").weight == "substance"
    assert lq.Erratum("missing hypothesis", "", "x", "edge").weight == "edge"
    with pytest.raises(lq.LqrcheckError, match="weight is one of"):
        lq.Erratum("typo", "", "x", "grave")
