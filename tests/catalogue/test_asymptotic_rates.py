"""The rates of Theorems 6.2.3 to 6.2.6: wrong exponents are caught, and the van Trees bounds are sound."""

import numpy as np
import pytest
import sympy

import lqrcheck as lq
from lqrcheck.bounds.evaluation import minimax
from lqrcheck.bounds.evaluation import steps as evaluation
from lqrcheck.bounds.optimisation import minimax as control
from lqrcheck.bounds.optimisation import rates
from lqrcheck.linalg import dlyap

n, d, T, N, rho, least = sympy.symbols("n d T N rho least", positive=True)


@pytest.mark.parametrize(
    ("claim", "formula", "factor"),
    [
        (evaluation.plug_in_scaling, evaluation.PLUG_IN_RATE, 1 - rho**2),
        (evaluation.lstd_scaling, evaluation.LSTD_RATE, sympy.sqrt(n)),
        (minimax.minimax_corrected, minimax.RATE, 1 / sympy.sqrt(1 - rho**2)),
        (minimax.minimax_corrected, minimax.RATE, 1 / rho),
        (rates.nominal_corrected, rates.NOMINAL_RATE, 1 / sympy.sqrt(d)),
        (rates.nominal_scaling, rates.NOMINAL_RATE_ON_G, 1 / sympy.sqrt(n)),
        (rates.reinforce_bound, rates.RATES["value"], T),
        (rates.reinforce_scaling, rates.RATES_ON_G["advantage"], d),
        (rates.REINFORCE_PARTS[0], rates.RATES["simple"], sympy.sqrt(T)),
        (rates.REINFORCE_PARTS[1], rates.RATES["value"], 1 / least),
        (rates.REINFORCE_PARTS[2], rates.RATES["advantage"], sympy.sqrt(d)),
        (control.minimax_corrected, control.RATE, sympy.sqrt(N)),
    ],
    ids=lambda value: getattr(value, "id", ""),
)
def test_a_wrong_exponent_is_refuted(claim, formula, factor, mutate):
    mutate(formula, factor)
    [result] = lq.check(claim.but(), budget="quick")
    assert result.verdict == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize(("baseline", "part"), list(zip(rates.RATES, rates.REINFORCE_PARTS, strict=True)))
def test_the_least_singular_value_cannot_stand_for_the_largest(baseline, part, mutate):
    mutate(rates.RATES[baseline], (1 + rates._largest**2) / (1 + least**2))
    results = lq.check(rates.reinforce_bound, part, fresh=True, jobs=1)
    assert [result.verdict for result in results] == ["refuted", "refuted"]


def test_the_missing_transpose_costs_a_third_of_b_squared():
    system = {"A": [[0, 1], [0, 0]], "B": [[300], [0]]}
    assert lq.evaluate(rates.nominal_bound, system).tightness == pytest.approx(300**2 / 3, rel=1e-3)
    assert lq.evaluate(rates.nominal_corrected, system).tightness == pytest.approx(1, rel=1e-3)


def prior_draws(rng, count, n, d, radius):
    """Y = radius·G(GᵀG + HᵀH)^(-1/2) has density ∝ det(I - YᵀY/radius²)^(k/2) if H has k + d + 1 rows."""
    stacked = rng.standard_normal((count, (n - d) + (n + 2) + d + 1, d))
    left, _, right = np.linalg.svd(stacked, full_matrices=False)
    return radius * (left @ right)[:, : n - d]


@pytest.mark.parametrize(("n", "d"), [(8, 2), (12, 3), (10, 5)])
def test_the_information_of_the_prior_is_the_variance_of_its_score(n, d):
    Y = prior_draws(np.random.default_rng(0), 20_000, n, d, 0.4)
    scores = (n + 2) * Y @ np.linalg.inv(0.4**2 * np.eye(d) - Y.mT @ Y)
    assert np.mean(scores * Y) == pytest.approx(1, rel=0.02)  # so the draws have the stated density
    assert np.mean(scores**2) == pytest.approx(minimax.PRIOR_INFORMATION(n=n, d=d, radius=0.4), rel=0.03)


def test_the_charts_stay_in_their_families():
    [Y] = prior_draws(np.random.default_rng(0), 1, 8, 2, 0.49)
    P, U = minimax.projector(Y), control.frame(Y)
    assert pytest.approx(P) == P @ P.T
    assert np.trace(P) == pytest.approx(2)
    assert pytest.approx(np.eye(2)) == U.T @ U


def test_the_evaluation_floor_tends_to_the_cramer_rao_bound():
    floor = minimax.bayes_risk_floor(8, 10**20, 0.9, tau=1e-5, radius=1e-3)
    assert 10**20 * floor == pytest.approx(4 * 2 * 6 * 0.9**2 / (1 - 0.9**2) ** 3, rel=1e-3)


def test_the_evaluation_floor_is_just_under_the_risk_of_guessing_the_prior_mean():
    """With one transition from x₀ = 0 the data say nothing, so the prior's variance is the Bayes risk."""
    draws = prior_draws(np.random.default_rng(0), 300, 8, 2, 0.4)
    values = [dlyap(0.1 * minimax.projector(Y) + 0.6 * np.eye(8), np.eye(8)) for Y in draws]
    assert 0.6 < minimax.bayes_risk_floor(8, 1, 0.7, tau=0.1, radius=0.4) / np.var(values, axis=0).sum() < 1


def test_the_control_floor_is_under_the_risk_of_nominal_control():
    rng, risks = np.random.default_rng(0), []
    for Y in prior_draws(rng, 20, 4, 2, 0.8):
        U = control.frame(Y)
        pair = 0.2 * U @ U.T, 0.2 * U
        gains = lq.algorithms.nominal_policy(*pair, rollouts=2000, horizon=3, trials=8, rng=rng)
        risks.append(lq.systems.finite_horizon_gap(*pair, np.eye(4), np.zeros((2, 2)), gains, horizon=3))
    assert 0.002 < control.bayes_risk_floor(4, 2, 3, 2000, 1, 1, rho=0.2, radius=0.8) / np.mean(risks) < 1
