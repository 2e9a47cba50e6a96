"""One claim of each kind. Commit d2e4fe9 wrote the other files in this folder from these."""

import numpy as np
import sympy

import lqrcheck as lq
from lqrcheck.linalg import dlyap, norm, spectral_radius

rho = sympy.Symbol("rho", positive=True)
MEMORY = lq.Formula(1 / (1 - rho**2))
LOOPS = lq.families.lqr(n=(1, 3), d=(1, 2)).extend(L=lambda A, B, K: A + B @ K)
NOISE = lq.Family(n=(1, 4), sigma=lq.inputs.positive(0.1, 10))


@lq.claim(LOOPS, source="A draft, Lemma 1", latex=r"\|P\| \leq 1/(1 - \rho^2)")
def normal_loops_only(L):
    """The Lyapunov solution is bounded through the spectral radius."""
    lq.assume(lq.le(norm(L), 10), "moderate")
    return lq.le(norm(dlyap(L, np.eye(len(L)))), MEMORY(rho=spectral_radius(L)))


@lq.claim(lq.Family(angle=lambda draw: draw.real("angle", 0, 3)), id="draft/sine")
def sine(angle):
    return lq.le(np.sin(angle), 0.9)


@lq.claim(LOOPS, uses=["normal_loops_only"], effort=0.3)
def radius(L):
    return lq.le(spectral_radius(L), 2 * norm(L))


def error(n, sigma, size, trials, rng):
    return sigma * np.sqrt(rng.chisquare(n, trials) / size)


@lq.whp(NOISE, delta=0.05)
def tail(n, sigma, trials, rng):
    return lq.le(error(n, sigma, 1, trials, rng), sigma * np.sqrt(n))


@lq.limit(NOISE, sizes=[4, 16, 64], measure=error)
def risk(measured, size, n, sigma):
    return lq.eq(size * measured**2, n * sigma**2)


@lq.rate(NOISE, along={"size": [4, 16, 64, 256, 1024]}, measure=error, delta=0.1, logs={"size": 1})
def order(measured, size, n, sigma):
    return lq.le(measured, sigma * np.sqrt(n / size))


@lq.symbolic({"x": (0, 1), "y": (0, lambda x: x)})
def algebra(x, y):
    return lq.le(y**2, x)
