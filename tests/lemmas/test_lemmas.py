"""The search catches every false lemma and refutes no true one."""

from pathlib import Path

import numpy as np
import pytest

import lqrcheck as lq

# Dicts, since the plugin would collect a list of claims as tests that expect support.
TRUE = dict.fromkeys(lq.select([Path(__file__).with_name("true_lemmas.py")]))
FALSE = dict.fromkeys(lq.select([Path(__file__).with_name("false_lemmas.py")]))
SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3)]


def name(claim):
    return claim.id


@pytest.mark.parametrize("lemma", list(TRUE), ids=name)
def test_a_true_lemma_is_supported_at_the_quick_budget(lemma):
    [result] = lq.check(lemma, budget="quick")
    assert (result.verdict, result.certified) == ("supported", True), result.message


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("lemma", list(TRUE), ids=name)
def test_a_true_lemma_is_supported_and_a_sharp_one_reaches_its_bound(lemma, seed):
    [result] = lq.check(lemma, seed=seed)
    assert (result.verdict, result.certified) == ("supported", True), result.message
    assert 0.99 <= result.tightness <= 1 + 1e-12


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("lemma", list(FALSE), ids=name)
def test_a_false_lemma_is_refuted_with_a_witness_that_replays(lemma, seed):
    [result] = lq.check(lemma, seed=seed)
    assert (result.verdict, result.certified) == ("refuted", True), result.message
    assert lq.evaluate(lemma, result.witness).violated


def test_a_witness_is_small_round_and_clear():
    [result] = lq.check(next(lemma for lemma in FALSE if lemma.id == "squared_order"), budget="quick")
    assert result.witness["n"] == 2
    entries = np.ravel([result.witness["X"], result.witness["D"]])
    assert all(float(f"{x:.3g}") == x for x in entries)
    assert result.by_dimension["n=1"] <= 1 < result.by_dimension["n=2"] <= result.tightness
