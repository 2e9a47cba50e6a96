"""Structured matrices. Dense random ones are rarely extremal, so most shapes here are sparse or low rank."""

import math
from functools import lru_cache

import numpy as np

from ..linalg import norm, spectral_radius
from ._genes import Draw

_SQUARE = (
    "identity", "diagonal", "dense", "symmetric", "orthogonal", "rotation", "jordan",
    "chain", "cycle", "triangular", "rank one", "contraction",
)  # fmt: skip
_COUPLED = ("rotation", "jordan", "chain", "cycle", "triangular", "rank one")
_RECTANGULAR = (
    "identity",
    "corner",
    "dense",
    "dense",
    "rank one",
    "graded",
    "reversed",
    "entry",
    "orthogonal",
)


@lru_cache(maxsize=256)
def _eye(rows: int, columns: int | None = None, k: int = 0) -> np.ndarray:
    """np.eye, made once: it costs more than most of the arithmetic around it."""
    M = np.eye(rows, columns, k)
    M.flags.writeable = False
    return M


def radius(draw: Draw, margin: float) -> float:
    """A spectral radius in (0, 1 - margin]: tiny, ordinary, or close to 1 on a logarithmic scale."""
    u = draw.unit("radius")
    if margin >= 0.1:
        return (1 - margin) * (0.05 + 0.95 * u)
    if u < 0.1:
        return 0.1 * 1e-5 ** (1 - 10 * u)
    if u < 0.55:
        return 0.1 + 0.8 * (u - 0.1) / 0.45
    return 1 - 0.1 * (10 * margin) ** (((u - 0.55) / 0.45) ** 1.5)


def _reflection(draw: Draw, name: str, n: int) -> np.ndarray:
    v = draw.entries(name, n)
    return _eye(n) - v[:, None] * (v * (2 / v.dot(v)))


def _rotations(draw: Draw, n: int) -> np.ndarray:
    angle = draw.real("angle", 0, math.pi)
    M = _eye(n).copy()
    for i in range(0, n - 1, 2):
        M[i, i] = M[i + 1, i + 1] = math.cos(angle)
        M[i + 1, i], M[i, i + 1] = math.sin(angle), -math.sin(angle)
    return M


def _spectrum(draw: Draw, n: int) -> np.ndarray:
    values = draw.entries("spectrum", n)
    return values / abs(values).max()


def square(draw: Draw, n: int, rho: float, coupling: float) -> np.ndarray:
    """A matrix of spectral radius at most `rho`, whose non-normal part is at most about `coupling`."""
    signed = rho * draw.choice("sign", (1, -1))
    if n == 1:
        return np.array([[signed]])
    shape = draw.choice("shape", _SQUARE)
    if shape == "identity":
        return signed * _eye(n)
    if shape in ("dense", "symmetric", "contraction"):
        G = draw.entries("entries", n, n)
        if shape == "symmetric":
            G = np.triu(G) + np.triu(G, 1).T + 1e-9 * _eye(n)
        size = norm(G)
        return G * (signed / (max(spectral_radius(G), size / (1 + coupling)) if shape == "dense" else size))
    c = draw.scale("coupling", 1e-4 * min(1, coupling), coupling) if shape in _COUPLED else 0.0
    if shape == "diagonal":
        M = np.diag(signed * _spectrum(draw, n))
    elif shape == "orthogonal":
        M = signed * _rotations(draw, n) @ _reflection(draw, "mirror", n)
    elif shape == "rotation":
        M = signed * _rotations(draw, n) + c * _eye(n, k=2)
    elif shape == "jordan":
        M = signed * _eye(n) + c * _eye(n, k=1)
    elif shape == "chain":
        links = draw.entries("links", n - 1)
        M = np.diag(c**links if draw.choice("graded", (False, True)) else c * links, 1)
    elif shape == "cycle":
        link = max(c, rho)
        M = link * _eye(n, k=1)
        M[-1, 0] = signed * (rho / link) ** (n - 1)
    elif shape == "triangular":
        M = np.diag(signed * _spectrum(draw, n)) + c * np.triu(draw.entries("entries", n, n), 1)
    else:
        M = np.zeros((n, n))
        M[0, 0], M[0, 1:] = signed, c * draw.entries("links", n - 1)
    basis = draw.choice("basis", ("plain", "transposed", "mixed", "units"))
    if basis == "units" and coupling > 1:  # the same system with its states in unequal units
        units = math.sqrt(coupling / max(1, c)) ** (draw.entries("units", n) ** 3)
        return M * units[:, None] / units
    if basis == "mixed":
        H = _reflection(draw, "mixer", n)
        return H.dot(M).dot(H)
    return M.T.copy() if basis == "transposed" else M


def direction(draw: Draw, rows: int, columns: int) -> np.ndarray:
    """A matrix of operator norm 1."""
    sign = draw.choice("sign", (1.0, -1.0))
    if rows == columns == 1:
        return np.array([[sign]])
    shape = draw.choice("shape", _RECTANGULAR)
    if shape == "identity":
        return sign * _eye(rows, columns)
    if shape == "reversed":
        return sign * _eye(rows, columns)[::-1]
    if shape == "orthogonal":
        return sign * _reflection(draw, "mirror", max(rows, columns))[:rows, :columns]
    if shape in ("corner", "entry"):
        M = np.zeros((rows, columns))
        ends = shape == "corner"
        i = draw.choice("row", (0, -1) if ends else range(rows))
        M[i, draw.choice("column", (0, -1) if ends else range(columns))] = sign
        return M
    if shape == "rank one":
        M = draw.entries("left", rows)[:, None] * draw.entries("right", columns)
    else:
        M = draw.entries("entries", rows, columns)
    if shape == "graded":  # the last states are almost out of the inputs' reach
        M *= (draw.real("grade", 1e-6, 1, log=True) ** np.linspace(0, 1, rows))[:, None]
    return M * (sign / norm(M))


def definite(draw: Draw, n: int, condition: float) -> np.ndarray:
    """An exactly symmetric matrix whose eigenvalues run from 1 to at most `condition`."""
    shape = (
        "identity" if n == 1 else draw.choice("shape", ("identity", "diagonal", "spike", "dense", "dense"))
    )
    if shape == "identity":
        return _eye(n)
    top = condition ** (draw.unit("condition") ** 3)
    if shape == "spike":
        v = draw.entries("spike", n)
        return _eye(n) + ((top - 1) / (v @ v)) * (v[:, None] * v)
    levels = draw.entries("levels", n)
    levels -= levels.min()
    eigenvalues = top ** (levels / max(levels.max(), 1e-9))
    if shape == "diagonal":
        return np.diag(eigenvalues)
    H = _reflection(draw, "mixer", n)
    M = (H * eigenvalues) @ H
    return (M + M.T) / 2
