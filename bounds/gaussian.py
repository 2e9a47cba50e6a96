"""Exact Gaussian moments: by Gauss–Hermite quadrature in float64 or in balls, and in sympy."""

from typing import Any, NamedTuple

import numpy as np
import sympy

from lqrcheck.errors import InputError
from lqrcheck.linalg import cholesky, dlyap, svec

_MAX_DIMENSION = 5


def gaussian_rule(root: np.ndarray, *, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes x (as rows) and weights that integrate polynomials against N(0, root rootᵀ).

    With 3 or 4 `points` on each axis, the rule is exact up to degree 5 or 7.
    """
    n, one = len(root), root[0, 0] ** 0
    if n > _MAX_DIMENSION:
        raise InputError(f"Gaussian quadrature takes up to {_MAX_DIMENSION} dimensions, but n is {n}.")
    if points == 3:
        nodes, weights = np.sqrt(3 * one) * np.array([-1, 0, 1]), one * np.array([1, 4, 1]) / 6
    else:
        shifts = np.sqrt(6 * one) * np.array([1, -1, -1, 1])
        nodes, weights = np.sqrt(3 + shifts) * np.array([-1, -1, 1, 1]), (3 - shifts) / 12
    grid = np.indices([points] * n).reshape(n, -1).T
    return nodes[grid] @ root.T, weights[grid].prod(axis=1)


def quadratic_form(M: np.ndarray, x: np.ndarray) -> Any:
    """Return xᵀMx for each vector along the last axis of x."""
    return ((x @ M) * x).sum(axis=-1)


def expectation(polynomial: Any, variances: dict[Any, Any]) -> Any:
    """Return the mean of a polynomial in independent centred normal variables."""
    return sum(
        coefficient
        * sympy.prod(
            0 if k % 2 else sympy.factorial2(k - 1) * variance ** (k // 2)
            for k, variance in zip(powers, variances.values(), strict=True)
        )
        for powers, coefficient in sympy.Poly(polynomial, *variances).terms()
    )


class Moments(NamedTuple):
    """The two matrices of Lemma 6.2.10."""

    A_inf: np.ndarray
    B_inf: np.ndarray


def lstd_moments(L: np.ndarray, V: np.ndarray, sigma_w: Any) -> Moments:
    """Integrate the definitions of A∞ and B∞ over the stationary x and over x' = Lx + w.

    With φ(x) = svec(xxᵀ) and ψ(x) = E[φ(x') | x], they are A∞ = E[φ(x)(φ(x) - φ(x'))ᵀ] and
    B∞ = E[⟨φ(x') - ψ(x), svec V⟩² φ(x)φ(x)ᵀ]. The integrands have degree 6 in x and 4 in w at most.
    """
    I = np.eye(len(L))
    x, x_weights = gaussian_rule(sigma_w * cholesky(dlyap(L.T, I)), points=4)
    w, w_weights = gaussian_rule(sigma_w * I, points=3)
    successors = (x @ L.T)[:, None] + w
    phi = svec(x[:, :, None] * x[:, None])
    psi = svec((successors.mT * w_weights) @ successors)
    errors = quadratic_form(V, successors) - (psi @ svec(V))[:, None]
    weighted = phi.T * x_weights
    return Moments(weighted @ (phi - psi), (weighted * (errors**2 @ w_weights)) @ phi)
