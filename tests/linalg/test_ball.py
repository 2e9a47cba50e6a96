"""The rules that make a ball comparison trustworthy."""

import math
import pickle

import numpy as np
import pytest

from lqrcheck import linalg as la
from lqrcheck.errors import NotBallSafeError, UndecidedError
from lqrcheck.linalg import Ball

A = np.array([[0.7, 0.2], [0.1, 0.4]])


@pytest.fixture(autouse=True)
def high_precision():
    with la.precision(256):
        yield


@pytest.mark.parametrize(
    "expression",
    [
        lambda X: np.trace(X @ X.T) ** 0.5,
        lambda X: np.log(np.sqrt(np.abs(-X))) + np.exp(X) - np.log1p(X) * np.log2(X) / np.cos(X),
        lambda X: np.kron(np.block([[X, X]]), np.linalg.matrix_power(X, 3)),
        lambda X: np.float64(0.3) * X[0, 0] * np.eye(2) + 2 ** X[0, 1],
        lambda X: np.maximum(X, X.T).min() + max(X.flat) + np.ceil(X[0, 0]),
        lambda X: la.maximum(X[0, 0], 0.25) + la.minimum(X),
    ],
)
def test_numpy_code_runs_unchanged(expression):
    result = expression(la.to_balls(A))
    assert all(type(entry) is Ball for entry in np.ravel(result))
    np.testing.assert_allclose(la.midpoint(result), expression(A), rtol=1e-13)


@pytest.mark.parametrize("leak", [float, math.sqrt, lambda x: np.array([x]).astype(float)])
def test_a_ball_never_becomes_a_float(leak):
    with pytest.raises(NotBallSafeError):
        leak(Ball(2))


def test_a_rounded_constant_cannot_cause_a_violation():
    I = la.to_balls(np.eye(3))
    with pytest.raises(UndecidedError):
        _ = la.norm(I, "fro") > np.sqrt(3) * la.norm(I)
    assert (Ball(3) * 0.375).is_exact()


def test_ties():
    x = Ball(2).sqrt() ** 2
    assert (x <= 2, x == 2, x >= 2, x < 2, x > 2) == (True, True, True, False, False)
    assert (x - 2) ** 2 == 0
    assert np.sqrt(x - 2) == 0
    assert -math.inf < x < math.inf
    with pytest.raises(UndecidedError):
        _ = Ball(0, 1e-20) <= 0


def test_pickling_keeps_the_enclosure():
    x = Ball(1) / 3
    copy = pickle.loads(pickle.dumps(x))
    assert copy.contains(x)
    assert copy.rad() < 1e-70
