"""How much a stable system can amplify: τ in time, and the H∞ norm in frequency."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np
import scipy

from lqrcheck.errors import InputError, NoSolutionError, NumericalError
from lqrcheck.linalg import _balls
from lqrcheck.linalg._balls.number import midpoint
from lqrcheck.linalg._equations import is_stable
from lqrcheck.linalg._escalation import FLOAT_ONLY, enclose, escalate, in_balls, require_finite
from lqrcheck.linalg._kernels.arithmetic import AGREEMENT, NOISE, magnitude
from lqrcheck.linalg._kernels.norms import climb, largest_power, operator_norm
from lqrcheck.linalg._spectra import poles
from lqrcheck.linalg.arguments import FLOAT, matrices, matrix, require_shape

# log₂ of the number of powers that tau visits: under float_only(), before it turns to balls, and last.
_QUICK, _PATIENT, _LAST_RESORT = 10, 14, 22
_ROUNDING = 4e-15
_MAX_LEVELS = 30
# Past this sensitivity, round-off could hide a peak from the level sets.
_MAX_SENSITIVITY = 1e9


def _tau_by_powers(L: np.ndarray, rho: float, doublings: int) -> float:
    value = largest_power(L, rho, doublings, 0.0)
    if value > 1e8 and not abs(largest_power(L, rho, doublings, NOISE[3]) - value) <= AGREEMENT[3] * value:
        return math.nan
    return value


def tau(L: Any, rho: Any) -> Any:
    """Return τ(L, ρ) = sup ‖Lᵏ‖ ρ⁻ᵏ over k ≥ 0.

    It is infinite if ρ < ρ(L), and can be at ρ = ρ(L). In float64, a ρ that falls short of ρ(L)
    only by rounding counts as equal to it.
    """
    L, rate = matrices(L=L, rho=rho)
    require_shape(L, "L", (len(L), len(L)), "to be square")
    if rate.size != 1 or not 0 < rate[0, 0] < math.inf:
        raise InputError(f"rho must be one positive finite number, not {rho!r:.60}")
    if L.dtype != FLOAT:
        return enclose(lambda L, rate: _balls.tau.tau(L, rate[0, 0]), L=L, rho=rate)
    value = _tau_by_powers(L, rate[0, 0], _QUICK if FLOAT_ONLY.get() else _PATIENT)
    if not math.isnan(value):
        return np.float64(value)
    try:
        return escalate(
            "tau", lambda L, rate: _balls.tau.tau(L, rate[0, 0], rounding=_ROUNDING), L=L, rho=rate
        )
    except NumericalError:
        if (
            FLOAT_ONLY.get()
            or len(L) > 10
            or math.isnan(value := _tau_by_powers(L, rate[0, 0], _LAST_RESORT))
        ):
            raise
    return np.float64(value)


def _pole_starts(A: np.ndarray) -> np.ndarray:
    """Return rows of an angle and a width: the two real frequencies, and one for each complex pair."""
    points = list(map(complex, *(part.tolist() for part in poles(A, "A"))))
    starts = [(angle, min(abs(z - end) for z in points)) for angle, end in ((0.0, 1), (math.pi, -1))]
    starts += [(math.atan2(z.imag, z.real), abs(1 - abs(z))) for z in points if z.imag > 0]
    return np.array([(angle, min(max(width, 1e-15), 0.5)) for angle, width in starts])


def _level_starts(A: np.ndarray, B: np.ndarray, C: np.ndarray, D: np.ndarray, level: float) -> np.ndarray:
    """Return a start between each two angles at which a singular value may cross the level.

    Those are the angles of the eigenvalues of a symplectic pencil that lie on the unit circle.
    Round-off moves them off it, so all that are anywhere near are kept.
    """
    n = len(A)
    balance = math.sqrt((magnitude(C) or 1.0) / (magnitude(B) or 1.0))
    B, C = B * (balance / math.sqrt(level)), C / (balance * math.sqrt(level))
    if magnitude(D):
        D = D / level
        drive = np.linalg.solve(np.eye(D.shape[1]) - D.T @ D, B.T).T
        A, inputs = A + drive @ D.T @ C, drive @ B.T
        outputs = C.T @ np.linalg.solve(np.eye(len(D)) - D @ D.T, C)
    else:
        inputs, outputs = B.dot(B.T), C.T.dot(C)
    left = np.eye(2 * n, order="F")
    right = left.copy("F")
    left[:n, :n], left[:n, n:], right[n:, :n], right[n:, n:] = A, inputs, outputs, A.T
    real, imaginary, scale, *_, failed = scipy.linalg.lapack.dggev(left, right, 0, 0)
    if failed:
        raise NumericalError("the eigenvalues that locate the H∞ peak did not converge")
    angles = sorted(
        math.atan2(y, x)
        for x, y, s in zip(real.tolist(), imaginary.tolist(), scale.tolist(), strict=True)
        if y > 0 and 0.8 * s < math.hypot(x, y) < 1.25 * s
    )
    gaps = itertools.pairwise([0.0, *angles, math.pi] if angles else [])
    return np.array([((a + b) / 2, max((b - a) / 2, 1e-15)) for a, b in gaps]).reshape(-1, 2)


def _float_peak(
    A: np.ndarray, B: np.ndarray, C: np.ndarray, D: np.ndarray, starts: np.ndarray
) -> tuple[float, float]:
    """Return the H∞ norm and its angle. The norm is NaN if it failed its accuracy check."""
    through = operator_norm(D)
    for planes, noise in ((1, NOISE[0]), (2, NOISE[3])):
        peak, angle, shadow = climb(A, B, C, D, starts, 0.0, planes, noise)
        for _ in range(_MAX_LEVELS):
            if not (0 < peak < math.inf and abs(peak - shadow) <= 1e-4 * peak):
                break
            level = max(peak, through) * (1 + 1e-8)
            found = climb(A, B, C, D, _level_starts(A, B, C, D, level), peak * (1 + 1e-9), planes, noise)
            if found[0] == 0:
                # The level sets lose their accuracy when the direct term is nearly all of the gain.
                return (peak if through < peak * (1 - 1e-6) else math.nan), angle
            peak, angle, shadow = found
    return math.nan, angle


def _hint(*system: np.ndarray) -> float:
    """Guess the angle of the peak, in [0, π], for a system in balls."""
    A, B, C, D = map(midpoint, system)
    return abs(math.remainder(climb(A, B, C, D, _pole_starts(A), 0.0, 2, 0.0)[1], 2 * math.pi))


def _require_stable(A: np.ndarray, name: str) -> None:
    require_shape(A, name, (len(A), len(A)), "to be square")
    if A.dtype != FLOAT or magnitude(A) == math.inf:
        require_finite(**{name: A})
    if not is_stable(A):
        raise NoSolutionError(
            f"{name} is not stable: its spectral radius is at least 1, so the H∞ norm is infinite"
        )


def resolvent_norm(L: Any) -> Any:
    """Return sup ‖(zI − L)⁻¹‖ over |z| = 1, the H∞ norm of the resolvent. L must be stable."""
    L = matrix(L, "L")
    _require_stable(L, "L")
    I, zero = np.eye(len(L)), np.zeros(L.shape)
    if L.dtype == FLOAT:
        peak = _float_peak(L, I, I, zero, _pole_starts(L))[0]
        if peak * (1 + magnitude(L)) < _MAX_SENSITIVITY or (peak > 0 and FLOAT_ONLY.get()):
            return np.float64(peak)
    return in_balls("the resolvent norm", lambda X: _balls.hinf.resolvent_norm(X, _hint(L, I, I, zero)), L=L)


def hinf_norm(A: Any, B: Any, C: Any, D: Any = None) -> Any:
    """Return sup ‖C(zI − A)⁻¹B + D‖ over |z| = 1. A must be stable, and D defaults to zero."""
    if D is None:
        D = np.zeros((len(matrix(C, "C")), matrix(B, "B").shape[1]))
    A, B, C, D = matrices(A=A, B=B, C=C, D=D)
    n = len(A)
    require_shape(B, "B", (n, B.shape[1]), "to match A")
    require_shape(C, "C", (len(C), n), "to match A")
    require_shape(D, "D", (len(C), B.shape[1]), "to match B and C")
    require_finite(B=B, C=C, D=D)
    _require_stable(A, "A")
    if A.dtype == FLOAT:
        coupling = magnitude(B) * magnitude(C)
        if coupling == 0:
            return np.float64(operator_norm(D))
        starts, I = _pole_starts(A), np.eye(n)
        peak = _float_peak(A, B, C, D, starts)[0]
        if peak > 0 and FLOAT_ONLY.get():
            return np.float64(peak)
        resolvent, ratio = climb(A, I, I, 0 * I, starts, 0.0, 1, 0.0)[0], coupling / peak
        if resolvent * resolvent * ratio * (1 + magnitude(A) + ratio) < _MAX_SENSITIVITY:
            return np.float64(peak)
    return in_balls("the H∞ norm", partial(_balls.hinf.hinf_norm, hint=_hint(A, B, C, D)), A=A, B=B, C=C, D=D)
