"""The simulating algorithms beside NumPy versions that are batched over trials.

Each peer keeps its trials on the last axis, sums blocks of steps in batched matrix products, and must
pass the same accuracy check as ours. Divide a time by `extra_info["steps"]` for the time of one step.
"""

import numpy as np
import pytest

from lqrcheck import algorithms as alg
from lqrcheck.linalg import smat, svec

BLOCK = 50


def system(n, d):
    rng = np.random.default_rng(n)
    A, B = rng.standard_normal((n, n)), np.linalg.qr(rng.standard_normal((n, d)))[0]
    return 0.7 * A / np.linalg.norm(A, 2), B, np.eye(n), np.eye(d), 0.02 * rng.standard_normal((d, n))


def blocks(L, B, steps, trials, rng):
    """Yield states (BLOCK + 1, n, trials) and inputs (BLOCK, d, trials) of x' = Lx + Bu + w."""
    n, d = B.shape
    x, scratch = np.zeros((BLOCK + 1, n, trials)), np.empty((n, trials))
    for _ in range(steps // BLOCK):
        x[0] = x[-1]
        u = rng.standard_normal((BLOCK, d, trials))
        rng.standard_normal(out=x[1:])
        if d:
            x[1:] += B @ u
        for t in range(BLOCK):
            x[t + 1] += np.matmul(L, x[t], out=scratch)
        yield x, u


def by_trial(*parts):
    """Stack blocks as (trials, coordinates, time), ready for a batched matrix product."""
    return np.ascontiguousarray(np.concatenate(parts, axis=1).T)


def features(z):
    rows, columns = np.triu_indices(z.shape[1])
    out = np.empty((len(z), len(rows), z.shape[2]))
    for k, (i, j) in enumerate(zip(rows, columns, strict=True)):
        np.multiply(z[:, i], z[:, j], out=out[:, k])
    return out


def numpy_identify(A, B, *, steps, trials, rng):
    m, sums = sum(B.shape), 0
    for x, u in blocks(A, B, steps, trials, rng):
        z = by_trial(x[:-1], u, x[1:])
        sums += z[:, :m] @ z.mT
    return np.split(np.linalg.solve(sums[..., :m], sums[..., m:]).mT, [len(A)], axis=-1)


def normals_alone(A, B, *, steps, trials, rng):
    out = np.empty((sum(B.shape), trials))
    for _ in range(steps):
        rng.standard_normal(out=out)
    return out


def numpy_lstd(A, B, S, R, K, *, steps, trials, rng):
    M, target, weights = 0, 0, svec(np.ones_like(A))
    cost, average = svec(S + K.T @ R @ K) * weights, alg.average_cost(A, B, S, R, K)
    for x, _ in blocks(A + B @ K, B[:, :0], steps, trials, rng):
        phi = features(by_trial(x))
        now = phi[..., :-1]
        M += now @ (now - phi[..., 1:]).mT
        target += now @ (cost @ now - average)[..., None]
    return smat(np.linalg.solve(M, target)[..., 0] / weights)


def numpy_lstdq(A, B, S, R, K, *, steps, trials, rng):
    n, d = B.shape
    policy, weights, M, target = np.vstack([np.eye(n), K]), svec(np.ones((n + d, n + d))), 0, 0
    f = (svec(policy @ policy.T) / weights)[:, None]
    cost = svec(np.block([[S, 0 * B], [0 * B.T, R]])) * weights
    for x, u in blocks(A, B, steps, trials, rng):
        phi, difference = features(by_trial(x[:-1], u)), features(by_trial(policy @ x[1:]))
        np.subtract(phi, difference, out=difference)
        difference += f
        M += phi @ difference.mT
        target += phi @ (cost @ phi)[..., None]
    return smat(np.linalg.solve(M, target)[..., 0] / weights)


def numpy_reinforce(A, B, *, rollouts, horizon, baseline, max_norm, trials, rng):
    (n, d), identity = B.shape, np.eye(len(A))[..., None]
    K, x = np.zeros((d, n, trials)), np.zeros((horizon + 1, n, trials))
    W, rate = np.eye(n) + B @ B.T, 1 / (2 * (horizon - 1) * np.linalg.svdvals(B)[-1] ** 2)
    for i in range(1, rollouts):
        L, eta = A[..., None] + np.tensordot(B, K, 1), rng.standard_normal((horizon, d, trials))
        rng.standard_normal(out=x[1:])
        x[1:] += B @ eta
        for t in range(1, horizon):
            x[t + 1] += np.einsum("ijm,jm->im", L, x[t])
        squares = np.einsum("tim,tim->tm", x, x)
        weights = np.cumsum(squares[:0:-1], axis=0)[::-1]
        if baseline == "value":
            V, offset = np.broadcast_to(identity, L.shape), 0
            for t in range(horizon - 1, 0, -1):
                offset += np.einsum("ij,ijm->m", W, V)
                excess = np.einsum("kim,kjm->ijm", L, np.einsum("ikm,kjm->ijm", V, L))
                weights[t] -= np.einsum("im,im->m", np.einsum("ijm,jm->im", excess, x[t]), x[t]) + offset
                V = identity + excess
        K -= np.einsum("tim,tjm->ijm", eta[1:] * (rate / i * weights[1:, None]), x[1:-1])
        outside = np.einsum("ijm,ijm->m", K, K) > max_norm**2
        if outside.any():
            U, singular, Vt = np.linalg.svd(K[..., outside].T, full_matrices=False)
            K[..., outside] = (U * singular.clip(max=max_norm)[:, None] @ Vt).T
    return K.transpose(2, 0, 1)


def numpy_derivative_free(
    A, B, S, R, K_0, *, iterations, horizon, step_size, sigma_eta, max_norm, trials, rng
):
    K, x = np.tile(K_0, (trials, 1, 1)), np.empty((horizon, 2, len(A), trials))
    for _ in range(iterations):
        xi = rng.standard_normal(K.shape)
        pair = np.stack([K + sigma_eta * xi, K - sigma_eta * xi])
        L = np.ascontiguousarray(np.moveaxis(A + B @ pair, 1, -1))
        x[:] = rng.standard_normal((horizon, 1, len(A), trials))
        for t in range(1, horizon):
            x[t] += np.einsum("sijm,sjm->sim", L, x[t - 1])
        plus, minus = np.einsum("sijm,smij->sm", np.einsum("tsim,tsjm->sijm", x, x), S + pair.mT @ R @ pair)
        K -= (step_size * (plus - minus) / (2 * sigma_eta * horizon))[:, None, None] * xi
        K /= np.maximum(1, np.linalg.matrix_norm(K) / max_norm)[:, None, None]
    return K


def measure(benchmark, group, method, matrices, work, **options):
    benchmark.group, benchmark.extra_info["steps"] = group, work * options["trials"]
    options["rng"] = np.random.default_rng(0)
    return benchmark.pedantic(method, matrices, options, rounds=3, warmup_rounds=1)


def sides(ours, peer):
    return pytest.mark.parametrize("method", [ours, peer], ids=["ours", "peer"])


@pytest.mark.parametrize(
    "method", [alg.identify, numpy_identify, normals_alone], ids=["ours", "peer", "normals"]
)
@pytest.mark.parametrize(("n", "d", "trials"), [(3, 2, 256), (10, 5, 64), (6, 1, 100), (25, 4, 50)])
def test_identify(benchmark, method, n, d, trials):
    A, B = system(n, d)[:2]
    group = f"simulate and estimate, n={n}, d={d}"
    result = measure(benchmark, group, method, (A, B), 5000, steps=5000, trials=trials)
    if method is not normals_alone:
        assert result[0].mean(axis=0) == pytest.approx(A, abs=0.02)


@pytest.mark.parametrize(("steps", "trials"), [(10**6, 1), (10**7, 1), (10**3, 10**3), (10**3, 10**4)])
def test_identify_scaling(benchmark, steps, trials):
    A, B = system(3, 2)[:2]
    model = measure(
        benchmark, "scaling in steps and trials", alg.identify, (A, B), steps, steps=steps, trials=trials
    )
    assert model.A_hat.mean(axis=0) == pytest.approx(A, abs=0.02)


@sides(alg.lstd, numpy_lstd)
@pytest.mark.parametrize(("n", "d"), [(3, 2), (5, 1)])
def test_lstd(benchmark, method, n, d):
    V_hat = measure(benchmark, f"LSTD, n={n}", method, system(n, d), 5000, steps=5000, trials=256)
    assert V_hat.mean(axis=0) == pytest.approx(alg.value_matrix(*system(n, d)), abs=0.05)


@sides(alg.lstdq, numpy_lstdq)
@pytest.mark.parametrize(("n", "d"), [(3, 2), (5, 3)])
def test_lstdq(benchmark, method, n, d):
    Q_hat = measure(benchmark, f"LSTD-Q, n={n}, d={d}", method, system(n, d), 5000, steps=5000, trials=100)
    assert Q_hat.mean(axis=0) == pytest.approx(alg.q_matrix(*system(n, d)), abs=0.1)


@sides(alg.reinforce, numpy_reinforce)
@pytest.mark.parametrize("baseline", ["simple", "value"])
@pytest.mark.parametrize(("n", "d", "horizon"), [(3, 2, 4), (5, 1, 7)])
def test_reinforce(benchmark, method, baseline, n, d, horizon):
    A, B = system(n, d)[:2]
    options = {"rollouts": 1000, "horizon": horizon, "baseline": baseline, "max_norm": 1, "trials": 500}
    group = f"REINFORCE, {baseline} baseline, n={n}, d={d}"
    gains = measure(benchmark, group, method, (B @ B.T @ A, B), 1000 * horizon, **options)
    assert gains.mean(axis=0) == pytest.approx(-B.T @ A, abs=0.05)


@sides(alg.derivative_free, numpy_derivative_free)
@pytest.mark.parametrize(("n", "d", "trials"), [(3, 2, 100), (5, 1, 300)])
def test_derivative_free(benchmark, method, n, d, trials):
    options = {"iterations": 100, "horizon": 100, "step_size": 0.005, "sigma_eta": 1e-3, "max_norm": 1}
    group = f"derivative-free, n={n}, d={d}"
    gains = measure(benchmark, group, method, system(n, d), 100 * 200, trials=trials, **options)
    assert gains.mean(axis=0) == pytest.approx(alg.certainty_equivalence(*system(n, d)[:4]), abs=0.06)
