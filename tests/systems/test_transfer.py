"""Transfer matrices, against their values in the frequency domain and against python-control."""

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose

from lqrcheck.errors import InputError
from lqrcheck.linalg import is_ball, midpoint, precision, to_balls
from lqrcheck.systems import Controller, Transfer, affine_residual, average_cost, closed_loop, controller_of

A, B = np.array([[1.05, 0.5], [-0.1, 0.4]]), np.array([[0.3], [1.0]])
S, R, K = np.array([[2.0, 0.3], [0.3, 1.0]]), np.array([[0.7]]), np.array([[-0.4, -0.5]])
FEEDBACK = Controller(np.array([[0.3]]), np.array([[0.2, -0.1]]), np.array([[0.25]]), K)
Z = np.exp(0.7j)
CIRCLE = np.exp(2j * np.pi * np.arange(512) / 512)


def at(G, z=Z):
    return G.C @ np.linalg.solve(z * np.eye(len(G.A)) - G.A, G.B) + G.D


def stable(seed, outputs, inputs):
    normal = np.random.default_rng(seed).standard_normal
    A = normal((3, 3))
    return Transfer(
        0.8 * A / np.linalg.norm(A, 2), normal((3, inputs)), normal((outputs, 3)), normal((outputs, inputs))
    )


def test_algebra_matches_the_frequency_domain():
    G, H, M = stable(0, 2, 3), stable(1, 3, 3), np.arange(6.0).reshape(2, 3)
    assert_allclose(at(G @ H), at(G) @ at(H))
    assert_allclose(at(Transfer.constant(M) @ H), M @ at(H))
    assert_allclose(at(H.times(M)), M @ at(H))
    assert_allclose(at(G.plus(M)), M + at(G))
    assert_allclose(at(H.inverse()), np.linalg.inv(at(H)))
    assert_allclose(at(Transfer.resolvent(A)), np.linalg.inv(Z * np.eye(2) - A))
    assert_allclose(sum(tap * Z**-k for k, tap in enumerate(G.taps(200))), at(G))


def test_norms_match_python_control():
    G = stable(2, 3, 2)
    assert G.hinf() == pytest.approx(control.norm(control.ss(G.A, G.B, G.C, G.D, True), "inf"), rel=1e-5)
    weighted = G.times(np.diag([1.0, 2.0, 3.0]))
    h2 = control.norm(control.ss(weighted.A, weighted.B, weighted.C, weighted.D, True), 2)
    assert G.response_cost(np.diag([1, 4]), 9) == pytest.approx(h2**2)


def test_a_constant_has_the_norms_of_its_matrix():
    G = Transfer.constant([[3], [4]])
    assert (G.hinf(), G.response_cost(1, 2)) == pytest.approx((5, 41))


def test_a_response_meets_the_affine_constraint_and_gives_its_controller_back():
    Phi = closed_loop(A, B, FEEDBACK)
    Phi_x = np.linalg.inv(Z * np.eye(2) - A - B @ at(FEEDBACK))
    assert_allclose(at(Phi), np.vstack([Phi_x, at(FEEDBACK) @ Phi_x]))
    assert_allclose(at(affine_residual(A, B, Phi)), np.eye(2), atol=1e-12)
    assert_allclose(at(affine_residual(A + 0.1, B, Phi)), np.eye(2) - np.full((2, 2), 0.1) @ Phi_x)
    assert_allclose(at(controller_of(Phi)), at(FEEDBACK))


def test_a_controller_costs_the_mean_of_its_spectrum():
    def density(z):
        x = np.linalg.inv(z * np.eye(2) - A - B @ at(FEEDBACK, z))
        u = at(FEEDBACK, z) @ x
        return np.trace(x.conj().T @ S @ x + u.conj().T @ R @ u).real

    assert FEEDBACK.cost(A, B, S, R, sigma_w=2) == pytest.approx(4 * np.mean([density(z) for z in CIRCLE]))
    assert FEEDBACK.cost(A, -B, S, R) == np.inf
    assert Controller.static(0 * K).plus(K).cost(A, B, S, R) == pytest.approx(average_cost(A, B, S, R, K))


@pytest.mark.parametrize(
    "quantity",
    [
        lambda A: FEEDBACK.cost(A, B, S, R),
        lambda A: Controller.static(K).cost(A, B, S, R),
        lambda A: (Transfer.constant(S) @ Transfer.resolvent(A / 2).plus(S).inverse()).hinf(),
        lambda A: controller_of(closed_loop(A, B, FEEDBACK)).taps(3),
        lambda A: affine_residual(A / 2, B, closed_loop(A, B, FEEDBACK)).taps(3),
    ],
)
def test_balls_agree_with_floats(quantity):
    with precision(128):
        enclosure = quantity(to_balls(A))
    assert is_ball(enclosure)
    assert_allclose(midpoint(enclosure), quantity(A), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Transfer(A, B, K, S), "must have shapes"),
        (lambda: FEEDBACK @ FEEDBACK, "cannot multiply"),
        (lambda: closed_loop(A, S, FEEDBACK), "the controller's D must have shape"),
        (lambda: closed_loop(A, B, FEEDBACK).response_cost(S, S), "the response has 3"),
        (lambda: FEEDBACK.taps(-1), "count must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
