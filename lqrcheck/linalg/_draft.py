"""Plain float64 versions."""
# mypy: ignore-errors
# ruff: noqa

import contextlib

import numpy as np

from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg._inputs import matrices, matrix

float_only = contextlib.nullcontext


def spectral_radius(L):
    return np.abs(np.linalg.eigvals(matrix(L, "L"))).max()


def is_stable(L):
    return bool(spectral_radius(L) < 1)


def dlyap(L, M):
    import scipy.linalg

    L, M = matrices(L=L, M=M)
    if not is_stable(L):
        raise NoSolutionError("L is not stable")
    return scipy.linalg.solve_discrete_lyapunov(L.T, M)


def dare(A, B, S, R):
    import scipy.linalg

    try:
        return scipy.linalg.solve_discrete_are(*matrices(A=A, B=B, S=S, R=R))
    except (np.linalg.LinAlgError, ValueError) as error:
        raise NoSolutionError(str(error)) from error


def lqr_gain(A, B, S, R):
    A, B, S, R = matrices(A=A, B=B, S=S, R=R)
    V = dare(A, B, S, R)
    return -np.linalg.solve(R + B.T @ V @ B, B.T @ V @ A)


def dlyap_many(Ls, M):
    out = np.full(np.shape(Ls), np.nan)
    for i, L in enumerate(Ls):
        with contextlib.suppress(NoSolutionError, ValueError):
            out[i] = dlyap(L, M)
    return out


def lqr_gain_many(As, Bs, S, R):
    out = np.full(np.swapaxes(Bs, 1, 2).shape, np.nan)
    for i, (A, B) in enumerate(zip(As, Bs)):
        with contextlib.suppress(NoSolutionError, ValueError):
            out[i] = lqr_gain(A, B, S, R)
    return out


def tau(L, rho):
    L = matrix(L, "L") / rho
    P, best = L, np.float64(1)
    for _ in range(10000):
        size = norm(P)
        if size <= 1:
            return best
        if size > 1e100:
            break
        best, P = max(best, size), P @ L
    raise NumericalError("tau did not settle")


def hinf_norm(A, B, C, D=None):
    A, B, C = matrices(A=A, B=B, C=C)
    if not is_stable(A):
        raise NoSolutionError("A is not stable")
    z = np.exp(1j * np.r_[np.linspace(0, np.pi, 256), np.angle(np.linalg.eigvals(A))])
    G = C @ np.linalg.solve(z[:, None, None] * np.eye(len(A)) - A, B[None]) + (0 if D is None else D)
    return np.linalg.norm(G, 2, axis=(1, 2)).max()


def resolvent_norm(L):
    L = matrix(L, "L")
    return hinf_norm(L, np.eye(len(L)), np.eye(len(L)))


def norm(M, kind=2):
    return np.linalg.norm(matrix(M, "M"), kind)


def inv(M):
    return np.linalg.inv(matrix(M, "M"))


def solve(A, B):
    return np.linalg.solve(A, B)


def pinv(M):
    return np.linalg.pinv(matrix(M, "M"))


def det(M):
    return np.linalg.det(matrix(M, "M"))


def logdet(M):
    return np.linalg.slogdet(matrix(M, "M"))[1]


def eigvalsh(M):
    M = matrix(M, "M")
    return np.linalg.eigvalsh((M + M.T) / 2)


def lambda_min(M):
    return eigvalsh(M)[0]


def lambda_max(M):
    return eigvalsh(M)[-1]


def singular_values(M):
    return np.linalg.svd(matrix(M, "M"), compute_uv=False)


def sigma_min(M):
    return singular_values(M)[-1]


def cholesky(M):
    return np.linalg.cholesky(matrix(M, "M"))


def sqrtm(M):
    w, Q = np.linalg.eigh(matrix(M, "M"))
    return (Q * np.sqrt(np.maximum(w, 0))) @ Q.T


def invariant_metric(X, Y):
    W = inv(cholesky(X))
    return np.abs(np.log(eigvalsh(W @ matrix(Y, "Y") @ W.T))).max()
