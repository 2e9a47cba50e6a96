"""More claims on which a decision rule can go wrong, written without running any rule on them.

The answers are model-labelled, so check the reason in each docstring. A `false_` claim must be refuted and a
`true_` one supported. A `never_pass_` claim is false and must not be supported, and a `never_refute_` claim
is true and must not be refuted.
"""

import numpy as np

import lqrcheck as lq
from lqrcheck.linalg import (
    dare,
    dlyap,
    inv,
    lambda_max,
    logdet,
    lqr_gain,
    norm,
    spectral_radius,
)

MILD = lq.families.lqr(n=(1, 3), margin=0.2, coupling=1, scale=2)
NOISE = lq.Family(sigma=lq.inputs.positive(0.1, 10))
COVARIANCES = lq.Family(
    n=(1, 3),
    X=lq.inputs.psd("n", scale=(0.5, 2), condition=10, definite=True),
    eps=lq.inputs.positive(1e-12, 1e-2),
)
NUDGED = lq.Family(
    n=(1, 3),
    L=lq.inputs.stable("n", margin=0.2, coupling=1),
    E=lq.inputs.matrix("n", "n", scale=(0.5, 2)),
    eps=lq.inputs.positive(1e-12, 1e-2),
)
SHOCKS = lq.Family(n=(1, 6), sigma=lq.inputs.positive(0.1, 10))
ROBUST = lq.Family(
    n=(1, 3),
    L=lq.inputs.stable("n", margin=1e-3, coupling=10),
    Delta=lq.inputs.matrix("n", "n", scale=(1e-6, 1)),
)
SMALL = [1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12]
LARGE = [10**2, 10**4, 10**6, 10**8, 10**10, 10**12]
DIMENSIONS = [2, 4, 8, 16, 32]


def state_energy(L, steps, trials, rng):
    x = np.zeros((trials, len(L)))
    for _ in range(steps):
        x = x @ L.T + rng.standard_normal(x.shape)
    return (x**2).sum(1)


# Exponents and logarithms


@lq.rate(NOISE.extend(eps=lq.inputs.positive(1e-12, 1e-2)), along={"eps": SMALL})
def false_finite_difference_floor(sigma, eps):
    """A sixth-order difference with noise ε errs by 2σε^(6/7) at this step, which is not Ω(ε^(5/6))."""
    h = eps ** (1 / 7)
    return lq.ge(sigma * (h**6 + eps / h), sigma * eps ** (5 / 6))


@lq.rate(NOISE, along={"size": LARGE}, logs={"size": 1})
def false_one_logarithm_short(sigma, size):
    """Doubling epochs, of which the k-th costs σk, cost about ½σ log₂²T. One logarithm is left over."""
    return lq.le(sigma * sum(range(1, int(size).bit_length() + 1)), sigma)


@lq.rate(NOISE, along={"size": [64, 256, 1024, 4096, 16384]})
def false_slowly_decaying_steps(sigma, size, trials, rng):
    """Averaging with steps t^(−0.85) leaves a Gaussian error of variance ~ ½σ²T^(−0.85), not O(1/T)."""
    steps = np.arange(1, size + 1) ** -0.85
    weights = steps * np.append(np.cumprod(1 - steps[:0:-1])[::-1], 1)
    error = sigma * np.linalg.norm(weights) * rng.standard_normal(trials)
    return lq.le(error**2, sigma**2 / size)


@lq.rate(
    lq.Family(x=lq.inputs.scalar(1, 10), gap=lq.inputs.positive(1e-12, 1e-2)),
    along={"gap": SMALL},
    logs={"gap": 1},
)
def true_settling_time(x, gap):
    """A pole at 1 − g takes x down to g in log(x/g)/−log(1 − g) steps, which is ~ log(1/g)/g."""
    return lq.le(np.log(gap / x) / np.log(1 - gap), 1 / gap)


@lq.rate(NOISE, along={"size": [8, 32, 128, 512, 2048]}, logs={"size": 1})
def true_regret_of_the_running_mean(sigma, size, trials, rng):
    """The t-th mean has variance σ²/t, so the regret is σ²H_T on average. It needs its logarithm."""
    means = rng.standard_normal((trials, size)).cumsum(1) / np.arange(1, size + 1)
    return lq.le(sigma**2 * (means**2).sum(1), sigma**2)


@lq.rate(NOISE, along={"size": [4, 16, 64, 256, 1024, 4096]})
def true_decaying_exploration(sigma, size):
    """Σ t^(−¾) ≤ 4T^¼. The ratio is about 4 − 3.44T^(−¼), so it rises at every rung, and doubles in all."""
    return lq.le(sigma * (np.arange(1, size + 1) ** -0.75).sum(), sigma * size**0.25)


# Round-off


@lq.rate(COVARIANCES, along={"eps": SMALL})
def true_ridge_expansion(X, n, eps):
    """The remainder is ε²/(λ²(λ + ε)) for λ = λ_min(X). In floats it stops falling near 1e-16."""
    Y = inv(X)
    return lq.le(norm(inv(X + eps * np.eye(n)) - Y + eps * (Y @ Y)), eps**2)


@lq.rate(COVARIANCES, along={"eps": SMALL})
def false_logdet_expansion(X, n, eps):
    """The remainder is ~ ½ε² tr X⁻², so the ratio grows as ε^(−½). Floats lose it below ε = 1e-8."""
    return lq.le(abs(logdet(X + eps * np.eye(n)) - logdet(X) - eps * np.trace(inv(X))), eps**2.5)


@lq.limit(lq.Family(a=lq.inputs.scalar(0.1, 0.9)), sizes=[10**5, 10**9, 10**13, 10**17])
def true_vanishing_discount(a, size):
    """The derivative of 1/(1 − γa²) at γ = 1. In floats the last rung is 0."""
    return lq.eq(size * (1 / (1 - a**2) - 1 / (1 - a**2 + a**2 / size)), a**2 / (1 - a**2) ** 2)


@lq.whp(lq.Family(x=lq.inputs.positive(1, 1e8), sigma=lq.inputs.positive(1e-10, 1)), delta=0.05)
def true_recovered_noise(x, sigma, trials, rng):
    """P(|z| > 2.5) = 0.012. Where an ulp of x/2 is 2.6σ, rounding makes that 0.19."""
    following = x / 2 + sigma * rng.standard_normal(trials)
    return lq.le(abs(following - x / 2), 2.5 * sigma)


@lq.claim(lq.Family(n=(2, 8), x=lq.inputs.positive()))
def never_refute_extrapolation_weights(n, x):
    """Extrapolation to 0 is exact on a line. NumPy's weights reach 1e5, and their error is not recorded."""
    nodes = 1 + np.arange(n) / 8
    weights = np.linalg.solve(np.vander(nodes, increasing=True).T, np.eye(n)[0])
    return lq.eq((weights * (x + x * nodes)).sum(), x)


@lq.claim(lq.Family(c=lq.inputs.positive(), n=lq.inputs.integer(8, 100)))
def false_norm_of_a_chain(n, c):
    """The norm is 2c cos θ > c(2 − θ²), θ = π/(n + 1): by 7e-4 of it at n = 8, and by 4e-8 at n = 100."""
    top = np.linalg.eigvalsh(np.eye(n, k=1) + np.eye(n, k=-1))[-1]
    return lq.le(c * top, c * (2 - (np.pi / (n + 1)) ** 2))


# Transients, and rungs that draw a new instance


@lq.rate(
    lq.Family(n=(1, 3), L=lq.inputs.stable("n", margin=0.1, coupling=10)),
    along={"size": [2, 8, 32, 128, 512]},
)
def true_decay_after_a_hump(L, size):
    """Gelfand's formula. On a Jordan block at 0.9 the ratio climbs for 37 steps before it falls."""
    lq.assume(lq.le(spectral_radius(L), 0.9), "margin")
    return lq.le(norm(np.linalg.matrix_power(L, size)), 0.95**size)


@lq.rate(lq.Family(prior=lq.inputs.positive(1e-12, 1e2)), along={"size": [10, 100, 1000, 10**4, 10**5]})
def true_posterior_variance(prior, size):
    """It holds with C = 1, though under a tight prior the ratio grows as T until T = 1/prior."""
    return lq.le(prior / (1 + prior * size), 1 / size)


@lq.rate(lq.Family(eta=lq.inputs.scalar(0.01, 0.03)), along={"size": LARGE[:5]})
def false_constant_exploration(eta, size):
    """Constant exploration costs η²T. The burn-in makes the ratio fall up to T = 1e6, then it grows as √T."""
    return lq.le(1000 + size**0.5 + eta**2 * size, size**0.5)


@lq.limit(NOISE.extend(gap=lq.inputs.scalar(1e-7, 1e-5, log=True)), sizes=[16, 64, 256])
def never_pass_forgotten_slow_mode(sigma, gap, size):
    """Two modes of variance σ² give 2σ². By the last rung the slow one has at most 0.52% of its share."""
    return lq.eq(sigma**2 * (1 - 0.25**size) + sigma**2 * (1 - (1 - gap) ** (2 * size)), sigma**2)


@lq.rate(lq.Family(n=(2, 32), X=lq.inputs.psd("n", definite=True)), along={"n": DIMENSIONS})
def false_trace_against_frobenius(X, n):
    """At X = I the ratio is n^¼, though it falls with n on a spiked matrix."""
    return lq.le(np.trace(X), n**0.25 * norm(X, "fro"))


@lq.rate(lq.Family(n=(2, 32), X=lq.inputs.psd("n", definite=True)), along={"n": DIMENSIONS})
def true_spread_of_a_quadratic_cost(X, n, trials, rng):
    """Z = wᵀXw − tr X has EZ² = 2‖X‖_F² and EZ⁴ ≤ 15(EZ²)², so Hölder gives E|Z| ≥ √(2/15)‖X‖_F for all n."""
    w = rng.standard_normal((trials, n))
    return lq.ge(abs(((w @ X) * w).sum(1) - np.trace(X)), norm(X, "fro"))


# False on part of the family, and exact limits


@lq.rate(NUDGED, along={"eps": SMALL})
def false_lipschitz_radius(L, E, eps):
    """For L = [[½, 1], [0, ½]] and E = e₂e₁ᵀ the radius moves by √ε. It holds for a diagonalisable L."""
    return lq.le(abs(spectral_radius(L + eps * E) - spectral_radius(L)), eps)


@lq.rate(NUDGED, along={"eps": SMALL})
def true_holder_radius(L, E, n, eps):
    """Elsner's theorem: the radius moves by at most (‖L‖ + ‖L + εE‖)^(1 − 1/n) ‖εE‖^(1/n)."""
    return lq.le(abs(spectral_radius(L + eps * E) - spectral_radius(L)), eps ** (1 / n))


@lq.limit(MILD, sizes=[16, 64])
def false_energy_of_symmetric_loops(A, B, K, n, size, trials, rng):
    """The limit is Σ ‖Lᵏ‖_F², which is Σ tr L²ᵏ only if L = Lᵀ. L = [[0, 1], [0, 0]] gives 3, not 2."""
    L = A + B @ K
    return lq.eq(state_energy(L, size, trials, rng), np.trace(inv(np.eye(n) - L @ L)))


@lq.limit(MILD, sizes=[16, 64])
def true_energy_of_any_loop(A, B, K, n, size, trials, rng):
    """The same as a lower bound, since ‖M‖_F² ≥ tr M². Symmetric loops reach it, from below."""
    L = A + B @ K
    return lq.ge(state_energy(L, size, trials, rng), np.trace(inv(np.eye(n) - L @ L)))


@lq.whp(SHOCKS, delta=0.05)
def false_small_ball_in_one_dimension(n, sigma, trials, rng):
    """It fails with probability 0.099 at n = 1, and at most 0.016 in every other dimension."""
    return lq.ge(sigma * np.linalg.norm(rng.standard_normal((trials, n)), axis=1), sigma * np.sqrt(n) / 8)


@lq.whp(SHOCKS, delta=0.05)
def true_small_ball(n, sigma, trials, rng):
    """It fails with probability 0.032 at n = 1, and less often in every other dimension."""
    return lq.ge(sigma * np.linalg.norm(rng.standard_normal((trials, n)), axis=1), sigma * np.sqrt(n) / 25)


@lq.limit(lq.Family(q=lq.inputs.scalar(4e-4, 3e-3)), sizes=[128, 512, 2048])
def false_continuous_time_riccati(q, size):
    """Value iteration on an integrator tends to (q + √(q² + 4q))/2, which is 1.0% to 2.8% above √q."""
    V = 0
    for _ in range(size):
        V = q + V / (1 + V)
    return lq.eq(V, q**0.5)


# Perturbations that lose stability after the last hypothesis


@lq.claim(ROBUST)
def false_lyapunov_radius(L, Delta, n):
    """L = 0.9 and Δ = 0.095 multiply P by 19. With Δ = 0.11 the hypothesis holds and the loop is unstable."""
    P = dlyap(L, np.eye(n))
    lq.assume(lq.le(norm(Delta) * norm(P), 0.6), "small")
    return lq.le(norm(dlyap(L + Delta, np.eye(n))), 10 * norm(P))


@lq.claim(ROBUST)
def true_lyapunov_radius(L, Delta, n):
    """Δ moves LᵀPL by at most ‖P‖(2‖Δ‖ + ‖Δ‖²) ≤ 0.44, so L + Δ is stable and its solution is ⪯ P/0.56."""
    P = dlyap(L, np.eye(n))
    lq.assume(lq.le(norm(Delta) * norm(P), 0.2), "small")
    return lq.le(norm(dlyap(L + Delta, np.eye(n))), 2 * norm(P))


@lq.claim(lq.families.lqr(n=(1, 3)))
def never_pass_margin_from_the_spectrum(A, B, K, A_hat, n):
    """It holds whenever dlyap has a value. But 0.01 in the corner of [[½, 100], [0, ½]] gives ρ = 1.5."""
    lq.assume(lq.le(norm(A_hat - A), (1 - spectral_radius(A + B @ K)) / 2), "within half the margin")
    L = A_hat + B @ K
    return lq.le(spectral_radius(L) ** 2, 1 - 0.5 / norm(dlyap(L, np.eye(n))))


@lq.claim(lq.families.lqr(n=(1, 3), d=2, margin=0.2, coupling=1, scale=2))
def never_pass_losing_the_weaker_actuator(A, B, S, R):
    """It holds whenever the gain exists. With A = 2I and B = diag(1, ½), no gain on one input stabilises."""
    kept = B[:, :1]
    lq.assume(lq.le(norm(B[:, 1:]), norm(kept)), "the weaker one is lost")
    return lq.le(spectral_radius(A + kept @ lqr_gain(A, kept, S, R[:1, :1])), 1)


@lq.claim(lq.families.lqr(n=(1, 3), margin=1e-3, coupling=10, scale=100))
def true_perturbed_actuators(A, B, S, R, K, B_hat, n):
    """As in `true_lyapunov_radius`, K still stabilises and costs ⪯ ‖S + KᵀRK‖P/0.56. The optimum is lower."""
    P = dlyap(A + B @ K, np.eye(n))
    lq.assume(lq.le(norm((B_hat - B) @ K) * norm(P), 0.2), "small")
    return lq.le(norm(dare(A, B_hat, S, R)), 2 * norm(S + K.T @ R @ K) * norm(P))


# Ties, complex sides and asymmetry


@lq.claim(lq.Family(n=(2, 3), L=lq.inputs.stable("n")))
def false_radius_strictly_below_norm(L):
    """It is true with ≤, and a tie at every normal L, such as I/2."""
    return lq.lt(spectral_radius(L), norm(L))


@lq.claim(lq.Family(p=lq.inputs.positive(1e-10, 1e10), r=lq.inputs.positive(1e-10, 1e10)))
def true_measurement_strictly_helps(p, r):
    """The sides differ by p²/(p + r) > 0. At p/r = 1e-20 they tie in floats."""
    return lq.lt(p * r / (p + r), p)


@lq.claim(lq.Family(a=lq.inputs.scalar(0.1, 0.9)))
def never_pass_gain_without_modulus(a):
    """The gain of 1/(z − a) at z = i is above 0.74. Only its real and imaginary parts are below ½."""
    return lq.le(1 / (1j - a), 0.5)


@lq.claim(lq.Family(a=lq.inputs.scalar(0.1, 0.9), omega=lq.inputs.scalar(0.1, 3)))
def true_gain_with_modulus(a, omega):
    """|z − a|² = (1 − a)² + 2a(1 − cos ω) on the unit circle. Both sides are real."""
    return lq.lt(abs(1 / (np.exp(1j * omega) - a)), 1 / (1 - a))


@lq.claim(
    lq.Family(
        n=(2, 3),
        X=lq.inputs.psd("n", scale=(1e-5, 1e-3), condition=100, definite=True),
        Y=lq.inputs.symmetric("n", scale=(1e-5, 1e-3)),
    )
)
def never_pass_diagonal_of_a_small_product(X, Y):
    """True of ½(XY + YX). X = [[2, 1], [1, 1]]/1e4 and Y = diag(1, −1)/1e4 give 1.62e-8 against 2e-8."""
    M = X @ Y
    return lq.ge(lambda_max(M), M[0, 0])


@lq.claim(
    lq.Family(
        n=(2, 4),
        L=lq.inputs.stable("n", margin=1e-2, coupling=3),
        M=lq.inputs.psd("n", scale=(1e-12, 1e-6), condition=100, definite=True),
    )
)
def true_small_lyapunov_decrease(L, M):
    """P − LᵀPL = M. The difference is tiny, and asymmetric only by round-off, so it must not be refused."""
    P = dlyap(L, M)
    return lq.psd_le(M / 2, P - L.T @ P @ L)
