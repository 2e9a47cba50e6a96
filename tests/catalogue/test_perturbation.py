"""Chapter 4: the sharp bounds are attained, and slightly smaller ones are refuted."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.bounds.perturbation import minimisers, stability

JORDAN = [[0.5, 2], [0, 0.5]]


@pytest.mark.parametrize(
    ("formula", "claim", "factor"),
    [
        (stability.ROOM, stability.perturbed_radius, 1.1),
        (stability.ROOM, stability.perturbed_powers, 1.1),
        (stability.LYAPUNOV, stability.lyapunov_norm, 0.95),
        (stability.POWERS, stability.powers_from_value, 0.9),
        (stability.DIFFERENCE, stability.lyapunov_difference, 0.95),
        (minimisers.MINIMISER, minimisers.minimisers, 0.95),
        (minimisers.GREEDY, minimisers.greedy_gains, 0.9),
    ],
)
def test_a_slightly_stronger_statement_is_refuted(mutate, formula, claim, factor):
    mutate(formula, factor)
    [result] = lq.check(claim, budget="quick")
    assert (result.verdict, result.certified) == ("refuted", True)


def test_the_cost_identity_notices_a_missing_transpose(monkeypatch):
    dlyap = minimisers.dlyap
    monkeypatch.setattr(minimisers, "dlyap", lambda L, M: dlyap(L.T, M))
    [result] = lq.check(minimisers.cost_difference, budget="quick")
    assert result.verdict == "refuted"


def test_tau_is_the_least_for_the_given_rate():
    result = lq.evaluate(stability.lyapunov_norm, {"A": JORDAN, "M": np.eye(2), "rho": 0.75})
    tau = max(np.linalg.norm(np.linalg.matrix_power(np.divide(JORDAN, 0.75), k), 2) for k in range(50))
    assert result.links[0]["bound"] == pytest.approx(tau**2 / (1 - 0.75**2))


@pytest.mark.parametrize(
    ("given", "failed"),
    [
        ({}, []),
        ({"rho": 0.75, "tau": 2}, ["A is (τ, ρ)-stable"]),
        ({"rho": 0.4}, ["τ is finite"]),
        ({"rho": 1.5}, ["ρ < 1"]),
    ],
)
def test_a_wrong_stability_certificate_is_named(given, failed):
    result = lq.evaluate(stability.lyapunov_norm, {"A": JORDAN, "M": np.eye(2)} | given)
    assert [name for name, holds in result.assumptions.items() if not holds] == failed


@pytest.mark.slow
@pytest.mark.parametrize(
    "id", ["prop-4.0.1/a", "prop-4.0.1/b", "prop-4.0.2", "prop-4.0.3", "prop-4.0.4", "prop-4.0.7"]
)
def test_the_search_attains_the_sharp_bounds(id):
    [result] = lq.check(id)
    assert result.verdict == "supported"
    assert result.tightness >= 0.99
