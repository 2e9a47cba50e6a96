"""The statistical rules, on cases with known answers."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.engine.sampling import intervals

ONE = lq.families.fixed()
SEEDS = range(10)


def outcomes(claim):
    results = [result for seed in SEEDS for result in lq.check(claim, seed=seed)]
    return {result.reason or result.verdict for result in results}


def coin(rate, delta):
    return lq.whp(ONE, delta=delta)(lambda rng, trials: lq.ge(rng.random(trials), rate))


@pytest.mark.parametrize("delta", [0.002, 0.05, 0.3])
def test_failure_rates_around_delta(delta):
    assert outcomes(coin(delta / 2, delta)) == {"supported"}
    assert outcomes(coin(delta, delta)) <= {"supported", "underpowered"}
    assert outcomes(coin(2 * delta, delta)) == {"refuted"}


def test_delta_near_one_is_judged_by_the_success_rate():
    assert outcomes(coin(0.96, 0.98)) == {"supported"}
    assert outcomes(coin(0.995, 0.98)) == {"refuted"}


def test_the_tightness_of_a_tail_bound_is_its_quantile_over_the_bound():
    claim = lq.whp(ONE, delta=0.05)(lambda rng: lq.le(abs(rng.standard_normal()), 2.5))
    [result] = lq.check(claim)
    assert result.verdict == "supported"
    assert result.interval[0] < 1.96 / 2.5 < result.interval[1]


def test_the_worst_instances_of_a_family_are_found():
    @lq.whp(lq.Family(n=(1, 30)), delta=0.1)
    def forgets_n(n, rng, trials):
        return lq.le(rng.chisquare(n, trials), 30)

    [result] = lq.check(forgets_n)
    assert result.verdict == "refuted"
    assert result.witness["n"] > 21


def risk(mean, relation=lq.eq, constant=1.0, **options):
    @lq.limit(ONE, sizes=[100, 400, 1600], **options)
    def claim(sizes, trials, rng):
        return relation(mean(sizes) * rng.standard_normal((trials, len(sizes))) ** 2, constant)

    return claim


def test_a_right_constant_is_supported():
    assert outcomes(risk(lambda size: 1 + 5 / size)) == {"supported"}


@pytest.mark.parametrize("constant", [0.8, 1.2, 1 / 0.8, 1 / 1.2])
def test_a_constant_that_is_20_percent_off_is_refuted(constant):
    assert outcomes(risk(lambda size: 1 + 1 / size, constant=constant)) == {"refuted"}


def test_one_sided_limits():
    flat = np.ones_like
    assert outcomes(risk(flat, lq.le, 3)) == outcomes(risk(flat, lq.ge, 0.3)) == {"supported"}
    assert outcomes(risk(flat, lq.le, 0.8)) == outcomes(risk(flat, lq.ge, 1.25)) == {"refuted"}
    assert lq.check(risk(flat, lq.ge, 0.5))[0].tightness == pytest.approx(0.5, rel=0.2)


SLOW = [
    lambda size: 1 + 30 / np.sqrt(size),
    lambda size: 1 + 3 / size**0.25,
    lambda size: 1 + 1 / size**0.05,
    lambda size: 1 + 2 / np.log(size),
    lambda size: 1 - 2 / np.log(size),
]


@pytest.mark.parametrize("mean", SLOW)
def test_a_slow_sequence_is_unsettled(mean):
    assert outcomes(risk(mean)) == {"unsettled"}
    exact = lq.limit(ONE, sizes=[100, 400, 1600])(lambda size: lq.eq(mean(size), 1))
    assert lq.check(exact)[0].reason == "unsettled"


def test_a_divergence_far_under_its_bound_is_not_supported():
    assert outcomes(risk(lambda size: size / 1e6, lq.le)) == {"unsettled"}


def test_a_rare_large_value_is_not_mistaken_for_a_wrong_constant():
    claim = lq.limit(ONE, sizes=[1, 4])(
        lambda size, trials, rng: lq.eq(500.0 * (rng.random(trials) < 1 / 500), 1)
    )
    assert outcomes(claim) <= {"supported", "underpowered", "unsettled"}


def test_clipping_recovers_the_limit_law_of_an_estimator_with_no_mean():
    @lq.limit(ONE, sizes=[4000, 16000], clip=True)
    def heavy(size, trials, rng):
        wild = rng.standard_cauchy(trials) ** 2 * (rng.random(trials) < 20 / size)
        return lq.eq(rng.standard_normal(trials) ** 2 + wild, 1)

    assert outcomes(heavy) == {"supported"}


def test_a_biased_estimator_is_caught():
    claim = lq.limit(ONE, sizes=[20, 80, 320])(
        lambda size, trials, rng: lq.eq(size * np.median(rng.standard_normal((trials, size)), axis=1) ** 2, 1)
    )
    assert lq.check(claim)[0].verdict == "refuted"


def sample_mean(bound, **options):
    @lq.rate(
        lq.Family(n=(1, 4)), along={"size": [16, 64, 256, 1024, 4096], "n": [2, 4, 8, 16, 32]}, **options
    )
    def claim(n, size, trials, rng):
        return lq.le(np.sqrt(rng.chisquare(n, trials) / size), bound(n, size))

    return claim


@pytest.mark.parametrize("delta", [None, 0.1])
def test_rates(delta):
    assert outcomes(sample_mean(lambda n, size: 1e-3 * np.sqrt(n / size), delta=delta)) == {"supported"}
    assert outcomes(sample_mean(lambda n, size: 1e3 * np.sqrt(n) / size, delta=delta)) == {"refuted"}
    assert outcomes(sample_mean(lambda n, size: 1 / np.sqrt(n * size), delta=delta)) == {"refuted"}


def exact_rate(constant, rungs, **options):
    claim = lq.rate(lq.families.fixed(x=1.0), along={"x": rungs}, **options)(lambda x: lq.le(constant(x), 1))
    [result] = lq.check(claim)
    return result.reason or result.verdict


def test_a_constant_that_climbs_and_levels_off_is_not_refuted():
    assert exact_rate(lambda x: x / (10 + x), [1, 2, 4, 8, 16]) == "unsettled"
    assert exact_rate(lambda x: x / (10 + x), [1, 4, 16, 64, 256, 1024]) == "supported"


def test_a_ladder_may_descend_and_may_hide_logarithms():
    assert exact_rate(lambda x: x**-0.5, [1, 0.1, 0.01, 1e-3, 1e-4]) == "refuted"
    assert exact_rate(lambda x: np.log(x) ** 2, [4, 8, 16, 32, 64]) == "unsettled"
    assert exact_rate(lambda x: np.log(x) ** 2, [4, 8, 16, 32, 64], logs={"x": 2}) == "supported"


def test_quantile_limits_cover_at_their_nominal_rate():
    rng = np.random.default_rng(0)
    limits = np.array([intervals.quantile(rng.random(100), 0.9, 0.05) for _ in range(3000)])
    assert 0.005 < (limits[:, 1] > 0.9).mean() <= 0.05
    assert 0.005 < (limits[:, 2] < 0.9).mean() <= 0.05


def test_chance_from_outside_rng_is_refused_rather_than_believed():
    claim = lq.limit(ONE, sizes=[1, 4])(lambda size: lq.eq(np.random.default_rng().random(), 0.5))
    assert "Take `rng`" in lq.check(claim)[0].message


def test_a_family_may_have_its_own_input_called_size():
    claim = lq.whp(lq.families.fixed(size=4), delta=0.05)(lambda size, rng: lq.le(rng.random(size).sum(), 4))
    assert lq.check(claim)[0].verdict == "supported"
