"""Symmetries of the problem, which the algorithms and the catalogue's formulas must share."""

import numpy as np
import pytest
from hypothesis import given, settings

import lqrcheck as lq
from lqrcheck.algorithms import average_cost, certainty_equivalence
from lqrcheck.linalg import dare, dlyap, norm, resolvent_norm, spectral_radius, tau

#: Moderate systems, since rounding a rotated matrix is itself a perturbation.
FAMILY = lq.families.lqr(n=(1, 4), d=(1, 3), margin=0.05, coupling=2, scale=4).extend(
    U=lambda draw, n: np.linalg.qr(draw.entries("entries", n, n))[0],
    W=lambda draw, d: np.linalg.qr(draw.entries("entries", d, d))[0],
    c=lq.inputs.positive(1e-6, 1e6),
)
systems = given(
    lq.strategies.instances(FAMILY, "A", "B", "S", "R", "K", "K_play", "sigma_w", "sigma_eta", "U", "W", "c")
)
seeded = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def close(X, Y):
    return norm(X - Y) <= 1e-5 * norm(Y) + 1e-12


def rotated(s):
    U, W = s.U, s.W
    gains = {"K": W @ s.K @ U.T, "K_play": W @ s.K_play @ U.T}
    return vars(s) | gains | {"A": U @ s.A @ U.T, "B": U @ s.B @ W.T, "S": U @ s.S @ U.T, "R": W @ s.R @ W.T}


@seeded
@systems
def test_solutions_follow_an_orthogonal_change_of_basis(s):
    r, U = rotated(s), s.U
    L, plant = s.A + s.B @ s.K, [r[name] for name in "ABSR"]
    assert close(dlyap(U @ L @ U.T, r["S"]), U @ dlyap(L, s.S) @ U.T)
    assert close(dare(*plant), U @ dare(s.A, s.B, s.S, s.R) @ U.T)
    assert close(certainty_equivalence(*plant), s.W @ certainty_equivalence(s.A, s.B, s.S, s.R) @ U.T)
    rho = (1 + spectral_radius(L)) / 2
    assert close(tau(U @ L @ U.T, rho), tau(L, rho))
    assert close(resolvent_norm(U @ L @ U.T), resolvent_norm(L))


@seeded
@systems
def test_scaling_the_costs_scales_the_value_and_keeps_the_gain(s):
    assert close(dare(s.A, s.B, s.c * s.S, s.c * s.R) / s.c, dare(s.A, s.B, s.S, s.R))
    assert close(
        certainty_equivalence(s.A, s.B, s.c * s.S, s.c * s.R), certainty_equivalence(s.A, s.B, s.S, s.R)
    )


@seeded
@systems
def test_the_cost_is_quadratic_in_the_noise(s):
    cost = average_cost(s.A, s.B, s.S, s.R, s.K, sigma_w=s.sigma_w)
    assert close(average_cost(s.A, s.B, s.S, s.R, s.K, sigma_w=s.c * s.sigma_w) / s.c**2, cost)


def constant(claim, values):
    """The constant of a limit whose function takes `measured`, with nothing simulated."""
    values = claim.family.complete(claim.fit(values), claim.wanted) | {"measured": 1.0}
    return claim(**{name: values[name] for name in claim.takes}).links[0].bound


@pytest.mark.parametrize("id", ["thm-6.1.1/exact", "thm-6.2.1/exact", "thm-6.2.2/exact"])
@seeded
@systems
def test_an_exact_risk_ignores_the_basis_and_the_noise_and_is_quadratic_in_the_costs(id, s):
    [claim] = lq.select([id])
    values = {name: x for name, x in vars(s).items() if name not in "UWc"}
    risk = constant(claim, values)
    assert close(constant(claim, {name: rotated(s)[name] for name in values}), risk)
    assert close(constant(claim, values | {"S": s.c * s.S, "R": s.c * s.R}) / s.c**2, risk)
    assert close(constant(claim, values | {"sigma_w": s.c * s.sigma_w, "sigma_eta": s.c * s.sigma_eta}), risk)
