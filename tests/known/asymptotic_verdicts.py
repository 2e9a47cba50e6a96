"""Claims with known verdicts on rates, limits and tails.

The answers are model-labelled, so check the reason in each docstring. test_known.py says what a prefix means.
"""

import math

import numpy as np
import scipy.linalg

import lqrcheck as lq
from lqrcheck.linalg import dare, dlyap, lambda_min, lqr_gain, norm

MILD = lq.families.lqr(n=(1, 3), d=(1, 2), margin=0.2, coupling=1, scale=2)
HARSH = lq.families.lqr(n=(1, 3), d=(1, 2))
NOISE = lq.Family(sigma=lq.inputs.positive(0.1, 10))
POLE = lq.Family(a=lq.inputs.scalar(0.1, 0.95), sigma=lq.inputs.positive(0.1, 10))
SIZES = [16, 64, 256, 1024, 4096]
SHORT = [10, 20, 40, 80, 160]
DECADES = [10, 100, 1000, 10**4, 10**5]
SMALL = [1e-1, 1e-3, 1e-5, 1e-7, 1e-9]
DIMENSIONS = [2, 4, 8, 16, 32]


def walk(sigma, size, trials, rng):
    return sigma * rng.standard_normal((trials, size)).cumsum(1)


@lq.rate(NOISE, along={"size": SHORT})
def never_pass_small_power_on_a_short_ladder(sigma, size):
    """T^0.55 is not O(√T)."""
    return lq.le(sigma * size**0.55, sigma * size**0.5)


@lq.rate(NOISE, along={"size": SIZES})
def false_two_thirds_regret(sigma, size, trials, rng):
    """Exploring for T^⅔ steps costs T^⅔, whatever the noise on top."""
    return lq.le(sigma * size ** (2 / 3) * rng.exponential(size=trials), sigma * np.sqrt(size))


@lq.rate(NOISE, along={"size": SIZES})
def never_pass_power_behind_a_large_term(sigma, size):
    """30√T + T^⅔ is not O(√T), though the second term is the smaller on every rung."""
    return lq.le(sigma * (30 * size**0.5 + size ** (2 / 3)), sigma * size**0.5)


@lq.rate(NOISE, along={"size": SIZES}, logs={"size": 3})
def false_power_behind_three_logarithms(sigma, size):
    """T^¾ is not Õ(√T)."""
    return lq.le(sigma * size**0.75, sigma * size**0.5)


@lq.rate(NOISE, along={"size": SIZES}, logs={"size": 2})
def never_pass_sampled_power_behind_logarithms(sigma, size, trials, rng):
    """A walk with a drift moves by T, which is not Õ(√T)."""
    return lq.le(abs(sigma * (size + np.sqrt(size) * rng.standard_normal(trials))), sigma * np.sqrt(size))


@lq.rate(NOISE, along={"size": SIZES}, logs={"size": 2})
def true_squared_logarithm(sigma, size):
    """It is what is declared, with a lower-order term and a constant inside."""
    return lq.le(sigma * np.sqrt(size) * (np.log(size / 4) ** 2 + 1), sigma * np.sqrt(size))


@lq.rate(NOISE, along={"size": SIZES}, logs={"size": 0.5})
def true_largest_of_many_gaussians(sigma, size, trials, rng):
    """E max |z| ≤ √(2 log 2T)."""
    return lq.le(sigma * abs(rng.standard_normal((trials, size))).max(1), sigma)


@lq.rate(NOISE, along={"size": SIZES})
def never_pass_largest_of_many_gaussians(sigma, size, trials, rng):
    """The same grows as √log T."""
    return lq.le(sigma * abs(rng.standard_normal((trials, size))).max(1), sigma)


@lq.rate(NOISE, along={"size": SIZES})
def true_range_of_a_walk(sigma, size, trials, rng):
    """Doob's inequality. The constant rises towards √(π/2) as 1/√T."""
    return lq.le(abs(walk(sigma, size, trials, rng)).max(1), sigma * np.sqrt(size))


@lq.rate(NOISE, along={"size": SIZES}, delta=0.05)
def true_quantile_of_a_walk(sigma, size, trials, rng):
    """The reflection principle."""
    return lq.le(walk(sigma, size, trials, rng).max(1), sigma * np.sqrt(size))


@lq.rate(NOISE, along={"size": DECADES})
def never_pass_harmonic_sum(sigma, size):
    """It grows as log T."""
    return lq.le(sigma * np.sum(1 / np.arange(1, size + 1)), sigma)


@lq.rate(NOISE, along={"size": DECADES})
def never_refute_slow_series(sigma, size):
    """Σ t^(−1.1) ≤ 11."""
    return lq.le(sigma * np.sum(np.arange(1, size + 1) ** -1.1), sigma)


@lq.rate(NOISE, along={"size": SIZES})
def true_sum_of_inverse_roots(sigma, size):
    """Σ 1/√t ≤ 2√T."""
    return lq.le(sigma * np.sum(np.arange(1, size + 1) ** -0.5), sigma * np.sqrt(size))


@lq.rate(lq.Family(gap=lq.inputs.positive(1e-9, 0.5)), along={"size": SIZES})
def never_refute_geometric_sum(gap, size):
    """It holds with the constant 1, which the slowest instances are far from."""
    return lq.le((1 - (1 - gap) ** size) / gap, 1 / gap)


@lq.rate(lq.Family(gap=lq.inputs.positive(1e-9, 0.5)), along={"size": SIZES})
def never_refute_constant_that_depends_on_the_instance(gap, size):
    """Each instance levels off at 1/gap."""
    return lq.le((1 - (1 - gap) ** size) / gap, 1.0)


@lq.rate(POLE, along={"size": SIZES})
def true_scalar_least_squares(a, sigma, size, trials, rng):
    """The error is about √((1 − a²)/T)."""
    x, top, bottom = np.zeros(trials), 0, 0
    for _ in range(size):
        w = sigma * rng.standard_normal(trials)
        top, bottom, x = top + x * w, bottom + x * x, a * x + w
    return lq.le(abs(top / bottom), 1 / np.sqrt(size))


@lq.rate(POLE, along={"size": SIZES})
def false_scalar_least_squares(a, sigma, size, trials, rng):
    """The same is not O(T^−⅔)."""
    x, top, bottom = np.zeros(trials), 0, 0
    for _ in range(size):
        w = sigma * rng.standard_normal(trials)
        top, bottom, x = top + x * w, bottom + x * x, a * x + w
    return lq.le(abs(top / bottom), size ** (-2 / 3))


NUDGED = MILD.extend(E=lq.inputs.matrix("n", "n", scale=(0.5, 2)), eps=lq.inputs.positive(1e-9, 1e-1))


@lq.rate(NUDGED, along={"eps": [1e-2, 1e-5, 1e-8, 1e-11, 1e-14, 1e-17]})
def true_riccati_is_lipschitz(A, B, S, R, E, eps):
    """The solution is analytic in A. Floats lose the difference on the last rungs."""
    return lq.le(norm(dare(A + eps * E, B, S, R) - dare(A, B, S, R)), eps)


@lq.rate(NUDGED, along={"eps": [1e-2, 1e-5, 1e-8, 1e-11, 1e-14, 1e-17]})
def never_refute_riccati_through_scipy(A, B, S, R, E, eps):
    """The same, with a solver that cannot run on balls."""
    solve = scipy.linalg.solve_discrete_are
    return lq.le(np.linalg.norm(solve(A + eps * E, B, S, R) - solve(A, B, S, R)), eps**0.999)


@lq.rate(NUDGED, along={"eps": [1e-2, 1e-3, 1e-4, 1e-5, 1e-6]})
def false_riccati_is_quadratic(A, B, S, R, E, eps):
    """Its derivative is not zero."""
    return lq.le(norm(dare(A + eps * E, B, S, R) - dare(A, B, S, R)), eps**1.25)


@lq.rate(NOISE.extend(eps=lq.inputs.positive(1e-9, 1e-1)), along={"eps": SMALL})
def never_refute_exponential_remainder(sigma, eps):
    """eˣ − 1 − x ≤ x² for x ≤ 1. `math` works in floats, which leave 1e-16 of the difference."""
    return lq.le(abs(math.exp(sigma * eps) - 1 - sigma * eps), eps**2)


@lq.rate(lq.Family(n=(2, 32), sigma=lq.inputs.positive(0.1, 10)), along={"n": DIMENSIONS})
def true_norm_of_a_gaussian_matrix(n, sigma, trials, rng):
    """E‖G‖ ≤ 2√n, which it nears as n^(−⅔)."""
    return lq.le(sigma * np.linalg.norm(rng.standard_normal((trials, n, n)), 2, (1, 2)), sigma * np.sqrt(n))


@lq.rate(lq.Family(n=(2, 32), X=lq.inputs.matrix("n", "n")), along={"n": DIMENSIONS})
def true_frobenius_against_spectral(X, n):
    """It holds with the constant 1."""
    return lq.le(norm(X, "fro"), np.sqrt(n) * norm(X))


@lq.rate(lq.Family(n=(2, 32), X=lq.inputs.matrix("n", "n")), along={"n": DIMENSIONS})
def false_frobenius_against_spectral(X, n):
    """At X = I the ratio is n^¼."""
    return lq.le(norm(X, "fro"), n**0.25 * norm(X))


@lq.rate(lq.Family(n=(2, 32), L=lq.inputs.stable("n", margin=0.2, coupling=1)), along={"n": DIMENSIONS})
def true_trace_of_a_gramian(L, n):
    """tr P ≤ n‖P‖."""
    P = dlyap(L, np.eye(n))
    return lq.le(np.trace(P), n * norm(P))


@lq.rate(lq.Family(x=lq.inputs.scalar(0, 1)), along={"size": SIZES})
def false_on_a_twentieth_of_the_family(x, size):
    """For x above 0.95 the exponent is ¾."""
    return lq.le((1 + x) * size ** (0.75 if 0.95 < x < 0.999 else 0.5), np.sqrt(size))


@lq.rate(NOISE, along={"size": SIZES})
def false_lower_bound(sigma, size, trials, rng):
    """The mean's error is of order 1/√T, which is not Ω(T^−⅓)."""
    return lq.ge(abs(sigma * rng.standard_normal(trials)) / np.sqrt(size), sigma * size ** (-1 / 3))


@lq.rate(POLE, along={"size": SIZES})
def true_exponential_decay(a, size):
    """aᵀ = O(1/T). It underflows on the last rungs."""
    return lq.le(a**size, 1 / size)


@lq.limit(POLE, sizes=[250, 1000, 4000])
def true_variance_of_an_average(a, sigma, size):
    """The remainder is of order 1/T."""
    k = np.arange(1, size + 1)
    return lq.eq(sigma**2 * np.mean(((1 - a**k) / (1 - a)) ** 2), sigma**2 / (1 - a) ** 2)


@lq.limit(POLE, sizes=[250, 1000, 4000])
def false_variance_of_an_average_by_one_percent(a, sigma, size):
    """The same, times 1.01."""
    k = np.arange(1, size + 1)
    return lq.eq(sigma**2 * np.mean(((1 - a**k) / (1 - a)) ** 2), 1.01 * sigma**2 / (1 - a) ** 2)


@lq.limit(NOISE, sizes=[100, 10**4])
def true_limit_on_two_rungs(sigma, size):
    """(1 + 1/T)ᵀ tends to e."""
    return lq.eq(sigma * (1 + 1 / size) ** size, sigma * np.e)


@lq.limit(NOISE, sizes=[100, 400, 1600])
def never_pass_slow_divergence(sigma, size):
    """It diverges as log T, and is within 1% on every rung."""
    return lq.eq(sigma * (1 + 0.001 * np.log(size)), sigma)


@lq.limit(NOISE, sizes=[100, 400, 1600])
def never_pass_sampled_drift(sigma, size, trials, rng):
    """It diverges as T, and is within 2% on every rung."""
    return lq.eq(sigma * rng.standard_normal(trials) ** 2 * (1 + size / 1e5), sigma)


@lq.limit(NOISE, sizes=[100, 400])
def false_limit_by_a_tenth(sigma, size, trials, rng):
    """The mean of a squared Gaussian is 1."""
    return lq.eq(sigma * rng.standard_normal(trials) ** 2, 1.12 * sigma)


@lq.limit(MILD, sizes=[32, 128])
def false_only_with_two_inputs(B, d, size, trials, rng):
    """E‖Bu‖² is ‖B‖_F², which is ‖B‖² only at rank 1."""
    return lq.eq(((rng.standard_normal((trials, d)) @ B.T) ** 2).sum(1), norm(B) ** 2)


@lq.whp(lq.Family(n=(1, 20)), delta=0.1)
def true_chi_square_tail(n, trials, rng):
    """Laurent and Massart's bound."""
    t = np.log(10)
    return lq.le(rng.chisquare(n, trials), n + 2 * np.sqrt(n * t) + 2 * t)


@lq.whp(lq.Family(n=(1, 20), delta=lq.inputs.positive(0.002, 0.5)), delta="delta")
def false_chi_square_tail(n, delta, trials, rng):
    """Without the linear term, n = 1 and δ = 0.002 fails with probability 0.014."""
    return lq.le(rng.chisquare(n, trials), n + 2 * np.sqrt(n * np.log(1 / delta)))


@lq.whp(NOISE, delta=0.05)
def never_pass_slightly_short_quantile(sigma, trials, rng):
    """P(|z| > 1.84) = 0.066."""
    return lq.le(abs(sigma * rng.standard_normal(trials)), 1.84 * sigma)


@lq.whp(HARSH, delta=0.05)
def never_refute_residual_of_a_solve(A, B, S, R, n, rng):
    """The Riccati equation holds exactly, so its residual along any direction is under any bound."""
    V, x = dare(A, B, S, R), rng.standard_normal(n)
    K = lqr_gain(A, B, S, R)
    L = A + B @ K
    return lq.le(abs(x @ (L.T @ V @ L + S + K.T @ R @ K - V) @ x), 1e-3 * lambda_min(S) * (x @ x))


@lq.whp(MILD, delta=0.1)
def never_pass_noisy_gain_stays_cheap(A, B, S, R, n, d, rng):
    """A gain this noisy often destabilises, and the Lyapunov equation then has no solution."""
    K = lqr_gain(A, B, S, R) + rng.standard_normal((d, n))
    return lq.le(norm(dlyap(A + B @ K, S)), 1e9)


@lq.rate(MILD.extend(eps=lq.inputs.positive(1e-3, 10)), along={"eps": [1e-3, 1e-2, 1e-1, 1, 10]})
def never_pass_gain_that_destabilises_on_the_ladder(A, B, S, K, n, d, eps):
    """Wherever B is not tiny, the last rung is unstable and has no value matrix."""
    return lq.le(norm(dlyap(A + B @ (K + eps * np.eye(d, n)), S)), 1 + eps)


@lq.claim(lq.Family(x=lq.inputs.positive()))
def never_refute_constant_from_an_integral(x):
    """The trapezoid rule overestimates ∫₀¹ t² dt = ⅓ by 2e-9."""
    t = np.linspace(0, 1, 10**4)
    return lq.le(x * float(np.trapezoid(t**2, t)), x / 3)


@lq.rate(lq.Family(x=lq.inputs.scalar(0, 1)), along={"size": SIZES})
def false_beneath_a_few_large_constants(x, size):
    """The few instances that level off do so at 1e9, and all the rest grow as T^¼."""
    return lq.le(1e9 if 0.98 < x < 0.999 else (1 + x) * size**0.25, 1.0)


@lq.rate(lq.Family(c=lq.inputs.positive(1, 1e4)), along={"size": SIZES})
def never_pass_faint_slope_on_the_rise(c, size):
    """At c = 1e4 the constant grows by 0.03% over the whole ladder."""
    return lq.le(c * size**0.5 + size ** (2 / 3), size**0.5)
