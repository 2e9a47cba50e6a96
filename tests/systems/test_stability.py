"""(τ, ρ)-stability, against the norms of the powers themselves."""

import numpy as np
import pytest

from lqrcheck.linalg import is_ball, midpoint, precision, to_balls
from lqrcheck.systems import best_rate, transient

NORMAL, JORDAN = np.diag([0.5, -0.2]), np.array([[0.9, 1.0], [0.0, 0.9]])


def peak(L, rho, first=0):
    return max(np.linalg.norm(np.linalg.matrix_power(L / rho, k), 2) for k in range(first, 300))


@pytest.mark.parametrize("L", [NORMAL, JORDAN, 0 * NORMAL])
def test_the_transient_leaves_out_the_zeroth_power(L):
    assert transient(L, 0.95) == pytest.approx(peak(L, 0.95, first=1))
    with precision(128):
        assert midpoint(transient(to_balls(L), 0.95)) == pytest.approx(peak(L, 0.95, first=1))


@pytest.mark.parametrize(("L", "radius"), [(NORMAL, 0.5), (JORDAN, 0.9)])
def test_the_best_rate_is_near_the_best_of_a_fine_grid(L, radius):
    def price(rho):
        return peak(L, rho) ** 2 / (1 - rho**2)

    rho = best_rate(L)
    assert radius < rho < 1
    assert price(rho) <= 1.1 * min(map(price, np.linspace(radius, 1, 20)[1:-1]))
    assert is_ball(best_rate(to_balls(L)))
    assert midpoint(best_rate(to_balls(L))) == rho


def test_an_unstable_matrix_gets_the_rate_one():
    assert best_rate(2 * JORDAN) == 1
