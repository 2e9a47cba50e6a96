"""Float64 against stored answers, and against balls on harsh random input."""

import json
from pathlib import Path

import numpy as np
import pytest

from lqrcheck import linalg as la
from lqrcheck.errors import NoSolutionError, NumericalError

CASES = json.loads(Path(__file__).with_name("hard_cases.json").read_text())


def error(value, truth):
    value, truth = la.midpoint(value), la.midpoint(truth)
    return 0.0 if np.array_equal(value, truth) else np.abs(value - truth).max() / np.abs(truth).max()


@pytest.mark.parametrize("convert", [np.array, la.to_balls], ids=["float", "ball"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_case(case, convert):
    function, arguments = getattr(la, case["op"]), [convert(x) for x in case["inputs"].values()]
    with la.precision(256):
        if case["expected"] == "error":
            with pytest.raises(NoSolutionError):
                function(*arguments)
        else:
            assert error(function(*arguments), np.array(case["expected"], dtype=float)) < 1e-9


def harsh_loop(rng, n):
    radius = 1 - 10 ** rng.uniform(-8, -0.1)
    Q = np.linalg.qr(rng.normal(size=(n, n)))[0]
    shape = rng.integers(5)
    if shape == 0:
        L = rng.normal(size=(n, n))
        return L * radius / np.abs(np.linalg.eigvals(L)).max()
    if shape == 1:
        D = 10 ** rng.uniform(-2, 2, n)
        return radius * Q * D / D[:, None]
    if shape == 2:
        L = radius * rng.choice([-1, 1]) * np.eye(n) + 10 ** rng.uniform(-3, 1) * np.eye(n, k=1)
    else:
        L = np.diag([radius, *rng.uniform(-radius, radius, n - 1)])
        L += np.triu(rng.normal(size=(n, n)), 1) * 10 ** rng.uniform(-1, 2)
    return Q @ L @ Q.T if rng.random() < 0.6 else L


def harsh_calls(rng):
    n, d = rng.integers(1, 7), rng.integers(1, 4)
    L, B = harsh_loop(rng, n), rng.normal(size=(n, d)) * 10 ** rng.uniform(-8, 8)
    F, G = rng.normal(size=(n, n)) * 10 ** rng.uniform(-2, 0, n), rng.normal(size=(d, d))
    S, R = F @ F.T * 10 ** rng.uniform(-14, 8), G @ G.T * 10 ** rng.uniform(-14, 8)
    A = L * rng.choice([1, 1.5])
    return {
        "dlyap": (L, S),
        "dare": (A, B, S, R),
        "lqr_gain": (A, B, S, R),
        "is_stable": (L,),
        "spectral_radius": (L,),
        "inv": (np.eye(n) - L,),
        "norm": (L,),
        "sigma_min": (np.eye(n) - L,),
        "lambda_min": (np.eye(n) - (L + L.T) / 2,),
        "resolvent_norm": (L,),
        "hinf_norm": (L, B, F, F @ B),
        "tau": (L, 1.03125),
    }


def outcome(function, arguments):
    try:
        return function(*arguments)
    except NoSolutionError:
        return None


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.slow) for s in range(12, 100))]
)
def test_floats_agree_with_balls(seed):
    for name, arguments in harsh_calls(np.random.default_rng(seed)).items():
        value = outcome(getattr(la, name), arguments)
        with la.precision(256):
            truth = outcome(getattr(la, name), map(la.to_balls, arguments))
        assert (value is None) == (truth is None), name
        assert truth is None or error(value, truth) < 1e-6, name


@pytest.mark.parametrize("mode", [1.0, -1.0, 1.25, -3.0])
def test_hidden_unstabilisable_mode_is_refused(mode):
    rng = np.random.default_rng(0)
    for _ in range(10):
        A, B = rng.integers(-8, 9, (3, 3)) / 8, np.array([[1.0], [0.5], [0.0]])
        A[2] = 0, 0, mode
        T = np.tril(rng.integers(-2, 3, (3, 3)), -1) + np.eye(3)
        with pytest.raises(NoSolutionError, match="not stabilisable"):
            la.dare(T @ A @ np.rint(np.linalg.inv(T)), T @ B, np.eye(3), 1)


def dense_jordan(eigenvalue, n):
    T = np.tril(np.ones((n, n)))
    return T @ (eigenvalue * np.eye(n) + np.eye(n, k=1)) @ (np.eye(n) - np.eye(n, k=-1))


def test_dare_stabilises_when_the_state_cost_is_negligible():
    A, B, S, R = harsh_calls(np.random.default_rng(145))["dare"]
    assert np.abs(la.dare(A, B, S, R)).max() > 1e30 * np.abs(S).max()
    assert la.is_stable(A + B @ la.lqr_gain(A, B, S, R))


@pytest.mark.slow
def test_solvers_agree_with_balls_on_rare_input():
    for seed in range(1900, 2900):
        rng = np.random.default_rng(seed)
        calls = harsh_calls(rng)
        A, B, S, R = calls["dare"]
        calls["lqr_gain"] = A, B, np.diag(rng.integers(0, 2, len(A))) * np.abs(S).max(), R
        for name in ("dlyap", "dare", "lqr_gain", "inv"):
            value = outcome(getattr(la, name), calls[name])
            with la.precision(64):
                truth = outcome(getattr(la, name), map(la.to_balls, calls[name]))
            assert (value is None) == (truth is None), (seed, name)
            assert truth is None or error(value, truth) < 1e-6, (seed, name)


@pytest.mark.parametrize("sign", [1, -1])
def test_tau_finds_a_distant_peak(sign):
    decay = 1 - 2.0**-27
    k = round(-1 / np.log(decay))
    assert la.tau([[sign * decay, 1], [0, sign * decay]], 1) == pytest.approx(k * decay ** (k - 1), rel=1e-9)


def test_dense_jordan_block():
    eigenvalue = 1 - 2.0**-27
    L = dense_jordan(eigenvalue, 6)
    assert np.abs(np.linalg.eigvals(L)).max() > 1
    assert la.spectral_radius(L) == eigenvalue
    assert la.is_stable(L)
    assert not la.is_stable(dense_jordan(1.0, 6))
    with la.float_only(), pytest.raises(NumericalError, match="float_only"):
        la.dlyap(L, np.eye(6))
    with la.precision(256):
        blurred = la.to_balls(dense_jordan(0.5, 3)) * la.Ball(1, 1e-16)
        assert la.spectral_radius(blurred).contains(0.5)
        assert la.spectral_radius(blurred).rad() < 1e-3
