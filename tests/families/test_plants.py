"""A, B and K are a plant only where the family says so, and then in its timebase."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.linalg import lambda_max

MATRICES = lq.Family(
    n=(1, 2),
    d=(1, 2),
    A=lq.inputs.matrix("n", "n"),
    B=lq.inputs.matrix("n", "d"),
    K=lq.inputs.matrix("d", "n"),
    S=lq.inputs.psd("n"),
)
DISCRETE, CONTINUOUS = (MATRICES.as_plant(time, costs="S", gains="K") for time in ("discrete", "continuous"))
HURWITZ = {"A": -3, "B": 1, "K": -2.5}


def dissipative(A, B, K):
    L = A + B @ K
    return lq.le(lambda_max(L + L.T), -1)


def evaluate(family, system):
    return lq.evaluate(lq.claim(family)(dissipative), system)


@pytest.mark.parametrize("family", [MATRICES, CONTINUOUS, lq.families.lqr().extend(K=MATRICES["K"])])
def test_a_hurwitz_gain_is_not_judged_in_discrete_time(family):
    assert evaluate(family, HURWITZ).measured == -11


@pytest.mark.parametrize(
    ("family", "system", "cause"),
    [
        (DISCRETE, HURWITZ, "give -K"),
        (DISCRETE.redraw(K=lambda draw, B: B.T * draw.unit("size")), HURWITZ, "give -K"),
        (CONTINUOUS, {"A": 1, "B": 1, "K": 2}, "give -K"),
        (CONTINUOUS, {"A": np.diag([0.5, -1]), "B": [0, 1], "K": [0, 0]}, "not stabilisable"),
        (CONTINUOUS, {"A": np.diag([0, -1]), "B": [0, 1], "K": [0, 0]}, "not stabilisable"),
        (DISCRETE, {"A": np.diag([-3, 0]), "B": [0, 1], "K": [0, 0]}, "not stabilisable"),
        (CONTINUOUS, HURWITZ | {"S": -1}, "S is not positive semidefinite"),
        (CONTINUOUS, HURWITZ | {"Ts": 0.1}, "discrete-time model"),
        (DISCRETE, HURWITZ | {"dt": 0}, "continuous-time model"),
        (MATRICES, HURWITZ | {"dt": 0}, "as_plant"),
    ],
)
def test_a_plant_is_checked_in_its_own_timebase(family, system, cause):
    with pytest.raises(lq.LqrcheckError, match=cause):
        evaluate(family, system)


def test_a_continuous_plant_reaches_a_continuous_claim():
    plant = lq.Plant(np.diag([-3, 2]), [0, 1], timebase="continuous")
    assert evaluate(CONTINUOUS, lq.load_system(plant, K=[0, -4])).measured == -4


def test_a_symmetric_input_takes_round_off_in_any_family():
    claim = lq.claim(MATRICES)(lambda S: lq.le(lambda_max(S), 4))
    assert all(lq.evaluate(claim, {"S": [[2, 1 + 1e-15], [1, 2]]}).assumptions.values())
    assert not all(lq.evaluate(claim, {"S": [[2, 1.1], [1, 2]]}).assumptions.values())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: lq.Plant([[1, 0]], 1), "A must have shape"),
        (lambda: lq.Plant(np.eye(2), 1), "B must have shape"),
        (lambda: lq.Plant(np.eye(2), [0, 1], np.eye(3)), "C must have shape"),
        (lambda: lq.Plant(np.nan, 1), "A has NaN"),
        (lambda: lq.Plant(1, 1, timebase="sampled"), "discrete or continuous"),
        (lambda: MATRICES.as_plant(gains="L"), "no input 'L'"),
        (lambda: lq.Family(A=1).as_plant(), "no input 'B'"),
    ],
)
def test_a_malformed_plant_is_refused(make, cause):
    with pytest.raises(lq.LqrcheckError, match=cause):
        make()
