"""The claims on LSTD-Q can fail, and their exact sides agree with simulation."""

from dataclasses import replace

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.algorithms import lstdq_statistics, simulate
from lqrcheck.bounds.lstdq import (
    error,
    exact,
    excitation,
    inequality,
    martingales,
    self_normalised,
    small_ball,
)
from lqrcheck.bounds.lstdq.setting import Setting, lift, transition
from lqrcheck.errors import InputError, NumericalError
from lqrcheck.linalg import skron, svec

REFERENCE = {
    "A": np.array([[0.6, 0.5], [-0.1, 0.4]]),
    "B": np.array([[0.3], [1.0]]),
    "S": np.array([[1, 0.2], [0.2, 2]]),
    "R": np.array([[0.5]]),
    "K": np.array([[0.1, 0.2]]),
    "K_play": np.array([[-0.1, -0.2]]),
    "sigma_w": 1.3,
    "sigma_eta": 0.7,
}
SETTING = Setting(**REFERENCE, Sigma_0=np.zeros((2, 2)))
CALM = REFERENCE | {"A": REFERENCE["A"] / 2, "sigma_eta": 1.3}


def verdict(claim, budget="quick"):
    [result] = lq.check(claim, budget=budget, seed=1, fresh=True, jobs=1)
    return result.verdict


def test_reference_constant():
    result = lq.evaluate(exact.exact_risk, REFERENCE | {"size": 100}, trials=2)
    assert result.bound == pytest.approx(8788.3215, rel=1e-8)


@pytest.mark.slow
def test_simulation_matches_the_reference_constant_within_two_percent():
    # The cap on trials leaves a standard error of 0.75%.
    claim = exact.exact_risk.but(effort=1 / 16).pin(REFERENCE)
    [result] = lq.check(claim, budget="thorough")
    assert result.verdict == "supported"
    assert result.tightness == pytest.approx(1, abs=0.02)


def test_a_covariance_that_rounds_to_singular_is_a_numerical_fault():
    swamped = SETTING._replace(A=np.zeros((2, 2)), B=np.full((2, 1), 1e12), K_play=np.zeros((1, 2)))
    with pytest.raises(NumericalError, match="rounding"):
        swamped.limit_risk()


def test_the_constant_refuses_a_system_too_large_for_its_features():
    I = np.eye(100)
    with pytest.raises(InputError, match="up to 50 states and inputs"):
        Setting(I / 2, I, I, I, 0 * I, 0 * I, 1.0, 1.0, I).limit_risk()


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="the limit rule leaves this gap unsettled while its ladder drifts")
def test_a_constant_off_by_a_fifth_is_refuted():
    def wrong(measured, setting):
        return lq.eq(measured, 0.8 * setting.limit_risk())

    claim = exact.exact_risk.but(function=wrong, sizes=[512, 2048, 8192])
    assert verdict(claim.pin(CALM), "default") == "refuted"


@pytest.mark.slow
def test_an_estimator_that_misjudges_the_noise_is_refuted():
    def biased(setting, sizes, trials, rng):
        A, B, S, R, K = setting[:5]
        data = lstdq_statistics(A, B, steps=sizes, trials=trials, rng=rng, **setting.play)
        estimates = replace(data, _sigma_w=0.5 * setting.sigma_w).estimate(S, R, K)
        return np.linalg.matrix_norm(estimates - setting.Q)

    claim = error.error_rate.but(measure=biased, along={"size": [8, 32, 1024, 8192, 65536]})
    assert verdict(claim.pin(CALM), "default") == "refuted"


def test_a_wrong_power_of_the_length_is_refuted(mutate):
    mutate(error.ERROR, error._T**-0.5)
    claim = error.error_rate.but(along={"size": [8, 32, 256, 2048, 16384]})
    assert verdict(claim.pin(CALM), "default") == "refuted"


@pytest.mark.parametrize(
    ("direction", "factor"),
    [("exploration", error._eta), ("idle_states", error._n**-0.1), ("pace", 1 - error._rho**2)],
)
def test_the_limit_law_leaves_no_power_to_spare(mutate, direction, factor):
    mutate(error.ERROR, factor)
    claim = error.limit_law_rate.but(along={direction: error.limit_law_rate.rule.along[direction]})
    assert verdict(claim, "default") == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize(
    "factor",
    [error._d / (error._n + error._d), error._n / (error._n + error._d), error._play**-2],
    ids=["d for n + d", "n for n + d", "no K_play"],
)
def test_the_limit_law_needs_each_dimension_and_the_played_gain(mutate, factor):
    mutate(error.ERROR, factor)
    assert verdict(error.limit_law_rate, "default") == "refuted"


@pytest.mark.parametrize(("states", "inputs"), [(3, 0), (0, 2), (2, 3)])
def test_idle_variables_agree_with_the_system_written_out(states, inputs):
    x, u = (0, states), (0, inputs)
    widths = {"A": (x, x), "B": (x, u), "S": (x, x), "R": (u, u), "K": (u, x), "K_play": (u, x)}
    large = SETTING._replace(**{name: np.pad(REFERENCE[name], width) for name, width in widths.items()})
    assert SETTING.limit_risk(states, inputs) == pytest.approx(large.limit_risk(), rel=1e-10)


def test_an_echo_changes_the_played_gain_and_neither_loop():
    echoed = SETTING.with_echo(50.0)
    assert np.linalg.norm(echoed.K_play, 2) == pytest.approx(50, rel=1e-4)
    assert np.array(echoed.loops) == pytest.approx(np.array(SETTING.loops))
    assert pytest.approx(np.pad(SETTING.Q, (0, 1))) == echoed.Q


def test_the_rate_fails_with_its_hidden_factor_set_to_one():
    system = {"A": 0.65, "B": 0.3, "S": 1, "R": 100, "K": 1, "K_play": -1, "rho": 0.950001}
    assert lq.evaluate(error.limit_law_rate, system).tightness > 1


def test_martingale_sizes_match_simulation():
    A, B, _, _, K = SETTING[:5]
    data = lstdq_statistics(A, B, steps=4000, trials=2000, rng=np.random.default_rng(0), **SETTING.play)
    step, J = transition(A, B, K), lift(K)
    noise = data.gram @ skron(step, step).T + data.total[..., None] * svec(1.3**2 * J @ J.T) - data.cross(K)
    terms = np.linalg.solve(np.linalg.cholesky(data.gram), noise)
    vector, matrix = (np.sqrt((x**2).sum() / 2000) for x in (terms @ svec(SETTING.Q), terms))
    assert martingales.vector_term(SETTING) == pytest.approx(vector, rel=0.04)
    assert martingales.matrix_term(SETTING) == pytest.approx(matrix, rel=0.04)


def test_feature_energy_matches_simulation():
    play = {"K": 3 * SETTING.K_play, "sigma_w": 1.3, "sigma_eta": 0.7}
    run = simulate(SETTING.A, SETTING.B, steps=2, trials=200_000, rng=np.random.default_rng(0), **play)
    z = np.hstack([run.states[:, 1], run.inputs[:, 1]])
    X = 1.3**2 * np.eye(2) + 0.7**2 * SETTING.B @ SETTING.B.T
    energy = excitation.feature_energy(X, play["K"], 0.7)
    assert ((z**2).sum(axis=1) ** 2).mean() == pytest.approx(energy, rel=0.02)


def test_the_simulated_gram_matrix_breaks_the_printed_bound_too():
    rng, steps = np.random.default_rng(0), 500
    gram = lstdq_statistics(np.zeros((1, 1)), np.zeros((1, 30)), steps=steps, trials=4, rng=rng).gram
    level = excitation.gram_exceeds(np.zeros((30, 1)), 1.0, steps, 0.5)
    assert 24 * steps < level < np.linalg.eigvalsh(gram)[:, -1].min()


def test_quadrature_gives_gaussian_moments():
    one = np.ones((1, 1))
    moments = [small_ball.quadratic_moment(np.array([2.0]), 3 * one, one, k) for k in (1, 2)]
    assert moments == pytest.approx([4 + 9, 16 + 6 * 4 * 9 + 3 * 81])


def test_jumpy_noise_is_centred_and_rarely_large():
    noise = self_normalised.jumpy_noise((1000, 1000, 1), 0.01, 1.0, np.random.default_rng(0))
    assert abs(noise.mean()) < 0.06
    assert (abs(noise) > 1).mean() < 0.0105


@pytest.mark.parametrize(
    ("claim", "formula", "factor"),
    [
        (error.separation, error.SEPARATION, 10),
        (inequality.basic_inequality, inequality.ERROR, 0.1),
        (small_ball.quadratic_second_moment, small_ball.VARIANCE, 1.2),
        (excitation.excitation, excitation.EXCITATION, 1000),
        (excitation.gram_size_corrected, excitation.GRAM, 0.1),
        (self_normalised.sub_gaussian, self_normalised.SUB_GAUSSIAN, 0.02),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_bound_scaled_past_its_tightness_is_refuted(mutate, claim, formula, factor):
    mutate(formula, factor)
    assert verdict(claim) == "refuted"


def test_a_wrong_power_is_refuted_on_a_given_system_too(mutate):
    mutate(error.ERROR, error._eta)
    claim = error.limit_law_rate.but(along={"exploration": error.limit_law_rate.rule.along["exploration"]})
    assert verdict(claim.but(family=claim.family.pin(REFERENCE))) == "refuted"
