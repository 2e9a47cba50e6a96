"""The families reach the hard cases, and Hypothesis draws them reproducibly."""

import importlib
import sys

import numpy as np
import pytest
from hypothesis import given, settings

import lqrcheck as lq
from lqrcheck.engine.search.climbing import mutate
from lqrcheck.families._genes import Draw, RandomSource
from lqrcheck.families._hypothesis import generate
from lqrcheck.linalg import float_only, is_stable, lambda_min, norm, spectral_radius

LQR = lq.families.lqr()
NAMES = LQR.closure(["A", "B", "S", "R", "K", "A_hat", "sigma_w"])


def instances(family, names, count):
    source = RandomSource(np.random.default_rng(0))
    for _ in range(count):
        try:
            with float_only():
                yield family.build(names, {}, source, {})[0]
        except ArithmeticError:
            continue


def test_lqr_reaches_the_hard_cases():
    drawn = list(instances(LQR, NAMES, 1500))
    loops = [v["A"] + v["B"] @ v["K"] for v in drawn]
    assert any(0 < 1 - spectral_radius(L) < 2e-8 for L in loops)
    assert any(norm(L) > 100 and is_stable(L) for L in loops)
    assert any(spectral_radius(v["A"]) > 2 for v in drawn)
    assert any(v["d"] > v["n"] for v in drawn)
    assert min(lambda_min(v["S"]) for v in drawn) < 2e-14
    distances = [norm(v["A_hat"] - v["A"]) for v in drawn]
    assert 0 < min(distances) < 1e-10
    assert max(distances) > 10


def test_reusing_unchanged_inputs_gives_the_instance_that_the_genes_encode():
    source, genes, made = RandomSource(np.random.default_rng(1)), {}, {}
    for _ in range(300):
        draw = Draw(LQR.inputs, mutate(genes, source), source, {}, made)
        try:
            values = {name: draw[name] for name in NAMES}
        except ArithmeticError:
            continue
        afresh, _ = LQR.build(NAMES, draw.genes, None, {})
        assert all(np.array_equal(values[name], afresh[name]) for name in NAMES)
        genes, made = draw.genes, draw.made


def test_draws_do_not_change_when_a_local_module_is_imported(tmp_path, monkeypatch):
    before = generate(LQR, NAMES, {}, 30, 0)
    (tmp_path / "many_literals.py").write_text(f"VALUES = {list(range(-300, 70000, 7))}")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("many_literals")
    after = generate(LQR, NAMES, {}, 30, 0)
    del sys.modules["many_literals"]
    assert len(before) > 20
    assert repr(before) == repr(after)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(lq.strategies.lqr("A", "B", "K", "S", n=(2, 4)))
def test_strategies_meet_the_standing_hypotheses(system):
    assert system.B.shape == (system.n, system.d)
    assert is_stable(system.A + system.B @ system.K)
    assert lambda_min(system.S) > 0


def test_pinning_holds_the_given_matrices_and_searches_the_rest():
    A, B = np.array([[1.2, 1], [0, 0.7]]), np.array([[0.0], [1]])
    drawn = list(instances(LQR.pin({"A": A, "B": B}), NAMES, 50))
    assert all(np.array_equal(v["A"], A) and is_stable(A + B @ v["K"]) for v in drawn)
    assert len({v["K"].tobytes() for v in drawn}) > 40


@pytest.mark.parametrize("n", [0, (3, 2), (1, 10**6)])
def test_impossible_dimensions_are_refused(n):
    with pytest.raises(lq.LqrcheckError, match="n must be"):
        lq.families.lqr(n=n)
