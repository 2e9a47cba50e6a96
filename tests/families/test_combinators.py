"""Building one input or family from another."""

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.families._directions import Direction, setting
from lqrcheck.families._genes import RandomSource
from lqrcheck.linalg import norm, spectral_radius


def draws(family, count=300):
    source = RandomSource(np.random.default_rng(0))
    return [family.build(family.inputs, {}, source, {})[0] for _ in range(count)]


def standing(family, **values):
    return dict(family.standing(family.accept(values)))


def test_up_to_draws_every_size_and_states_its_hypothesis():
    family = lq.Family(n=(1, 3), d=lq.inputs.up_to("n"))
    assert {(v["n"], v["d"]) for v in draws(family)} == {(n, d) for n in (1, 2, 3) for d in range(1, n + 1)}
    assert standing(family, n=2, d=3) == {"d ≤ n": False}
    assert standing(family.extend(d=family["d"].unconstrained()), n=2, d=3) == {}


def test_below_stays_inside_its_limit_and_often_reaches_it():
    family = lq.Family(top=lq.inputs.positive(), x=lq.inputs.below(lambda top: 2 * top, least=1e-3))
    shares = np.array([v["x"] / (2 * v["top"]) for v in draws(family)])
    assert 0.999e-3 < shares.min() < 1e-2
    assert shares.max() < 1
    assert (shares > 1 - 1e-8).mean() > 0.25


def test_a_fraction_comes_near_both_ends():
    found = [v["x"] for v in draws(lq.Family(x=lq.inputs.fraction()))]
    assert 0 < min(found) < 1e-5
    assert 0 < 1 - max(found) < 1e-5


def test_a_redrawn_input_keeps_its_members_and_its_default():
    family = lq.Family(x=lq.inputs.positive(1, 2, default=7.0)).redraw(x=lambda draw: draw.real("x", 10, 20))
    assert all(10 <= v["x"] <= 20 and family.covers(v) for v in draws(family, 20))
    assert standing(family, x=-1) == {"x is positive": False}
    assert family.complete({}, ["x"]) == {"x": 7.0}


def test_map_sees_the_value_and_other_inputs():
    unit = lq.inputs.matrix(2, 2, scale=(1, 1))
    family = lq.Family(size=lq.inputs.positive(), M=unit.map(lambda M, size: size * M))
    assert all(norm(v["M"]) == pytest.approx(v["size"]) for v in draws(family, 20))
    with pytest.raises(lq.LqrcheckError, match="drawn input"):
        lq.Input(lambda size: size).map(abs)


def test_two_draws_of_one_input_are_independent():
    unit = lq.inputs.scalar(0, 1)
    family = lq.Family(
        x=lambda draw: (draw.of("first", unit), draw.of("second", unit), draw.of("first", unit))
    )
    first, second, again = np.array([v["x"] for v in draws(family)]).T
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.2
    assert (first == again).all()


def test_an_unconstrained_input_gets_a_rounded_witness():
    family = lq.Family(x=lq.inputs.unconstrained(lambda draw: draw.real("x", 2.1, 2.9), ()))
    [result] = lq.check(lq.claim(family)(lambda x: lq.le(x, 2)), budget="quick")
    assert result.witness["x"] in (2.5, 3)


def test_with_stability_gives_the_least_tau():
    family = lq.families.with_stability(lq.Family(A=lq.inputs.stable(2, margin=0.1, coupling=3)), lambda A: A)
    for v in [v for v in draws(family, 60) if v["rho"] > spectral_radius(v["L"]) + 0.05]:
        peak = max(norm(np.linalg.matrix_power(v["L"] / v["rho"], k)) for k in range(200))
        assert v["tau"] == pytest.approx(peak)
        assert v["tau"] > peak


def test_a_direction_moves_one_input_and_what_is_made_from_it():
    family = lq.Family(x=lq.inputs.positive(), y=lq.inputs.positive(), z=lq.inputs.below(lambda x: x))
    source = RandomSource(np.random.default_rng(0))
    base, genes = family.build("xyz", {}, source, {})
    moved, _ = Direction(family, "xyz", genes, {}, setting("x")).at(5 * base["x"], source)
    assert moved == pytest.approx({"x": 5 * base["x"], "y": base["y"], "z": 5 * base["z"]})
