"""Each function against an independent reference, its enclosure, and its refusals."""

import pickle

import numpy as np
import pytest
import scipy.linalg

from lqrcheck import linalg as la
from lqrcheck.errors import InputError, NoSolutionError

RNG = np.random.default_rng(1)
A, B, C = RNG.normal(size=(4, 4)), RNG.normal(size=(4, 2)), RNG.normal(size=(3, 4))
L, S, R, I = 0.7 * A / np.abs(np.linalg.eigvals(A)).max(), A @ A.T + np.eye(4), B.T @ B, np.eye(4)
V = scipy.linalg.solve_discrete_are(A, B, S, R)
RESOLVENTS = np.linalg.inv(np.exp(1j * np.linspace(0, np.pi, 20001))[:, None, None] * I - L)

REFERENCES = {
    "dlyap": ((L, A), scipy.linalg.solve_discrete_lyapunov(L.T, A)),
    "dare": ((A, B, S, R), V),
    "lqr_gain": ((A, B, S, R), -np.linalg.solve(R + B.T @ V @ B, B.T @ V @ A)),
    "tau": ((L, 0.75), max(np.linalg.norm(np.linalg.matrix_power(L / 0.75, k), 2) for k in range(200))),
    "resolvent_norm": ((L,), np.linalg.norm(RESOLVENTS, 2, axis=(1, 2)).max()),
    "hinf_norm": ((L, B, C, C @ B), np.linalg.norm(C @ RESOLVENTS @ B + C @ B, 2, axis=(1, 2)).max()),
    "norm": ((C,), np.linalg.norm(C, 2)),
    "inv": ((A,), np.linalg.inv(A)),
    "solve": ((A, C[0]), np.linalg.solve(A, C[0])),
    "pinv": ((C,), np.linalg.pinv(C)),
    "det": ((A,), np.linalg.det(A)),
    "logdet": ((S,), np.linalg.slogdet(S)[1]),
    "spectral_radius": ((L,), 0.7),
    "eigvalsh": ((S,), np.linalg.eigvalsh(S)),
    "lambda_min": ((-S,), -np.linalg.norm(S, 2)),
    "lambda_max": ((S,), np.linalg.norm(S, 2)),
    "singular_values": ((B,), scipy.linalg.svdvals(B)),
    "sigma_min": ((C,), scipy.linalg.svdvals(C)[2]),
    "cholesky": ((S,), np.linalg.cholesky(S)),
    "sqrtm": ((S,), scipy.linalg.sqrtm(S)),
    "invariant_metric": ((S, V), np.abs(np.log(scipy.linalg.eigvalsh(S, V))).max()),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_matches_reference_and_encloses(name):
    function, (arguments, expected) = getattr(la, name), REFERENCES[name]
    with la.float_only():
        np.testing.assert_allclose(function(*pickle.loads(pickle.dumps(arguments))), expected, 1e-6, 1e-12)
    with la.precision(256):
        balls = [la.to_balls(x) for x in arguments]
        sharp = function(*balls)
        blurred = function(*(x * la.Ball(1, 2.0**-50) for x in balls))
        corner = function(*(x * (1 + la.Ball(2.0**-51)) for x in balls))
        np.testing.assert_allclose(la.midpoint(sharp), expected, 1e-6, 1e-12)
        assert all(x.rad() < 1e-33 for x in np.ravel(sharp))
        for wide, inside in zip(np.ravel(blurred), np.ravel(corner), strict=True):
            assert wide.contains(inside)
            assert wide.rad() < 1e-7 * np.abs(expected).max()


def test_degenerate_input_is_tight():
    with la.precision(256):
        ones, zero = la.to_balls(np.ones((4, 4))), la.to_balls(0 * I)
        assert la.lambda_min(ones) == 0 == la.sigma_min(ones)
        assert la.norm(ones) == 4 == la.spectral_radius(ones)
        assert (la.sqrtm(ones) == ones / 2).all()
        assert la.norm(zero).is_zero()
        assert la.resolvent_norm(zero).is_exact()
        assert all(x.is_zero() for x in la.dare(L, B, zero, R).flat)
    assert la.lambda_min(np.ones((4, 4))) == 0
    assert la.logdet(I) == 0 == la.invariant_metric(S, S)


def test_symmetric_basis():
    X, Y = C, C[::-1] ** 2
    np.testing.assert_allclose(la.skron(X, Y) @ la.svec(S), la.svec(X @ S @ Y.T + Y @ S @ X.T) / 2)
    np.testing.assert_allclose(la.svec(S) @ la.svec(V), np.trace(S @ V))
    np.testing.assert_allclose(la.smat(la.svec(np.stack([S, V]))), [S, V])


def test_batches_mark_refusals_with_nan():
    Ps = la.dlyap_many([L, 2 * L], S)
    Ks = la.lqr_gain_many([A, 2 * L], [B, 0 * B], S, R)
    np.testing.assert_array_equal(Ps, [la.dlyap(L, S), np.full((4, 4), np.nan)])
    np.testing.assert_array_equal(Ks, [la.lqr_gain(A, B, S, R), np.full((2, 4), np.nan)])


def test_round_off_asymmetry_is_accepted():
    P = la.dlyap(L, 1e6 * S)
    assert abs(la.lambda_min(L.T @ P @ L - P + 1e6 * S)) < 1e-2


def test_dimension_100():
    rng = np.random.default_rng(0)
    A, B, I = rng.normal(size=(100, 100)) / 10, rng.normal(size=(100, 20)), np.eye(100)
    K = la.lqr_gain(A, B, I, np.eye(20))
    np.testing.assert_allclose(la.dlyap(A + B @ K, I + K.T @ K), la.dare(A, B, I, np.eye(20)), atol=1e-7)
    assert la.resolvent_norm(A / 2) >= la.norm(la.inv(I - A / 2)) * (1 - 1e-9)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("dlyap", (L, R), InputError, "M must have shape"),
        ("dlyap", (np.nan * L, S), InputError, "L must be finite"),
        ("dlyap", (np.zeros((501, 501)),) * 2, InputError, "limit"),
        ("dare", (A, B, -S, R), InputError, "S is not positive semidefinite"),
        ("dare", (A, np.nan * B, S, R), InputError, "B must be finite"),
        ("norm", (1j * A,), InputError, "complex"),
        ("norm", ([[1, 2], [3]],), InputError, "rectangular"),
        ("lambda_min", (A,), InputError, "symmetric"),
        ("tau", (L, 0), InputError, "rho"),
        ("tau", (np.nan * L, 1), InputError, "L must be finite"),
        ("inv", ([[1, 2], [2, 4]],), NoSolutionError, "singular"),
        ("cholesky", (-S,), NoSolutionError, "positive definite"),
        ("resolvent_norm", (I,), NoSolutionError, "not stable"),
    ],
)
def test_refusals_name_the_cause(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(la, name)(*arguments)
