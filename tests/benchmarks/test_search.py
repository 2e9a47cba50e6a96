"""Instances of a researcher's lemma per second, beside plain Hypothesis with scipy."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import lqrcheck as lq
from lqrcheck.linalg import dlyap, inv, norm, spectral_radius

SIZES = [(1, 6), (10, 12)]


def ours(n):
    @lq.claim(lq.families.lqr(n=n, d=(1, 3)))
    def dc_gain(A, B, K):
        L, I = A + B @ K, np.eye(len(A))
        lq.assume(spectral_radius(L) < 1, "stable")
        return lq.le(norm(inv(I - L)), 2 * norm(dlyap(L, I)))

    return lq.check(dc_gain)[0].examples


def peer(n):
    """The loop is scaled to be stable, so that Hypothesis discards nothing."""
    seen = []

    @settings(
        max_examples=400,
        deadline=None,
        database=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data(), st.integers(*n), st.integers(1, 3), st.floats(0.01, 0.99))
    def dc_gain(data, n, d, radius):
        shapes = (n, n), (n, d), (d, n)
        A, B, K = (data.draw(arrays(float, shape, elements=st.floats(-2, 2, width=32))) for shape in shapes)
        L, I = A + B @ K, np.eye(n)
        L *= radius / max(1, abs(np.linalg.eigvals(L)).max())
        P = scipy.linalg.solve_discrete_lyapunov(L.T, I)
        seen.append(np.linalg.norm(np.linalg.inv(I - L), 2) <= 2 * np.linalg.norm(P, 2))

    dc_gain()
    return len(seen)


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("search", [ours, peer])
@pytest.mark.parametrize("n", SIZES, ids=str)
def test_instances_of_a_lemma(benchmark, n, search):
    """The two do different amounts of work, so compare `extra_info`, or run with -s."""
    benchmark.group = f"a lemma, n in {n}"
    count = benchmark.pedantic(search, (n,), rounds=2, warmup_rounds=1)
    benchmark.extra_info["instances per second"] = rate = count / benchmark.stats["min"]
    print(f"\n{search.__name__}, n in {n}: {rate:.0f} instances per second")
    assert count >= 400
