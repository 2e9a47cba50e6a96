"""Chapter 3: the exact laws match brute force, and the checks notice wrong bounds and estimators."""

import numpy as np
import pytest
import sympy
from scipy.stats import ks_2samp

import lqrcheck as lq
from lqrcheck.algorithms import identify, identify_from_last_samples
from lqrcheck.bounds.identification import laws, regression, rollouts, trajectory

TRIALS = 3000
SYSTEM = {"A": [[0.6, 0.5], [-0.1, 0.4]], "B": [[0.3], [1]], "sigma_w": 1.3, "sigma_u": 0.7}


def verdict(claim):
    [result] = lq.check(claim, budget="quick")
    return result.verdict


@pytest.mark.parametrize(("N", "m", "n"), [(1, 5, 7), (9, 2, 4), (3, 8, 2), (4, 4, 4)])
def test_the_law_of_a_product_is_that_of_brute_force(N, m, n):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((TRIALS, N, m)), rng.standard_normal((TRIALS, N, n))
    assert ks_2samp(laws.norms(X.mT @ Y), laws.product_norms(rng, TRIALS, N, m, n)).pvalue > 1e-3


def test_the_law_of_the_least_singular_value_is_that_of_brute_force():
    rng = np.random.default_rng(0)
    direct = np.linalg.svdvals(rng.standard_normal((TRIALS, 6, 4)))[:, -1]
    assert ks_2samp(direct, laws.least_singular_values(rng, TRIALS, 6, 4)).pvalue > 1e-3


@pytest.mark.parametrize("p", [1, 7])
def test_the_regression_claim_measures_least_squares(p):
    rng, N = np.random.default_rng(0), 40
    root, Q = np.array([[2, 1.5], [0, 0.3]]), np.array([[1.0, -2]])
    Z = rng.standard_normal((TRIALS, N, 2)) @ root
    direct = laws.norms(Q @ np.linalg.pinv(Z) @ (1.3 * rng.standard_normal((TRIALS, N, p))))
    [link] = regression.regression(root.T @ root, Q, p, N, 0.5, 1.3, TRIALS, rng).links
    assert ks_2samp(direct, link.measured).pvalue > 1e-3


@pytest.mark.parametrize(("d", "N"), [(1, 6), (5, 9)])
def test_the_joint_law_of_the_errors_is_that_of_the_estimator(d, N):
    rng, A = np.random.default_rng(0), np.array(SYSTEM["A"])
    B = 3 * np.array(SYSTEM["B"]) @ np.eye(1, d)
    A_hat, B_hat = identify_from_last_samples(
        A, B, rollouts=N, horizon=2, rng=rng, trials=10 * TRIALS, sigma_w=1.3, sigma_u=0.7
    )
    W = 0.49 * B @ B.T + 1.69 * np.eye(2)
    direct = np.array([laws.norms(A_hat - A), laws.norms(B_hat - B)])
    exact = 1.3 * np.array(laws.model_errors(rng, 10 * TRIALS, N, W + A @ W @ A.T, d, 0.7))
    for powers in [(1, 0), (0, 1), (1, 1), (1, -1)]:
        assert ks_2samp(powers @ np.log(direct), powers @ np.log(exact)).pvalue > 1e-3


def test_idle_inputs_are_columns_of_zeros():
    rng, A, B = np.random.default_rng(0), np.array(SYSTEM["A"]), np.array(SYSTEM["B"])
    simulated = rollouts.last_samples(A, B @ np.eye(1, 4), 2, 100, 0.5, 1.3, 0.7, TRIALS, rng)
    exact = rollouts.last_samples(A, B, 2, 100, 0.5, 1.3, 0.7, TRIALS, rng, idle=3)
    for label, relation in simulated.items():
        [ours], [theirs] = relation.links, exact[label].links
        assert ours.bound == pytest.approx(theirs.bound)
        assert ks_2samp(ours.measured, theirs.measured).pvalue > 1e-3


def test_the_default_number_of_rollouts_counts_idle_inputs():
    assert all(lq.evaluate(rollouts.last_samples, SYSTEM | {"idle": 1000}, trials=64).assumptions.values())


def test_a_wishart_matrix_past_the_limit_is_refused():
    with pytest.raises(lq.LqrcheckError, match="past the limit"):
        lq.evaluate(regression.product, {"m": 10**4, "n": 10**4, "N": 10**4})


def test_reference_bounds_of_the_last_sample_estimator():
    A, B = np.array(SYSTEM["A"]), np.array(SYSTEM["B"])
    links = rollouts.last_samples(A, B, 2, 400, 0.1, 1.3, 0.7, 2, np.random.default_rng(0))
    W = 0.49 * B @ B.T + 1.69 * np.eye(2)
    common = 16 * 1.3 * np.sqrt(4 * np.log(360) / 400)
    expected = [common / np.sqrt(np.linalg.eigvalsh(W + A @ W @ A.T)[0]), common / 0.7]
    assert [relation.links[0].bound for relation in links.values()] == pytest.approx(expected)


def test_too_few_rollouts_are_reported():
    result = lq.evaluate(rollouts.last_samples, SYSTEM | {"N": 30, "T": 3}, trials=64)
    assert [name for name, holds in result.assumptions.items() if not holds] == ["N ≥ 8(n + d) + 16 log(4/δ)"]


def test_a_bound_below_its_tightness_is_refuted(mutate):
    mutate(rollouts.ERROR, sympy.Rational(1, 100))
    assert verdict(rollouts.last_samples) == "refuted"


@pytest.mark.parametrize(
    ("claim", "factor"),
    [
        (rollouts.last_samples, "1 / sqrt(n + 2*d)"),
        (rollouts.last_samples, "N ** (-1/4)"),
        (rollouts.step_states, "sqrt(2*d / (n + 2*d))"),
    ],
    ids=["no dimension", "N to the -3/4", "no states"],
)
def test_a_wrong_power_in_the_last_sample_bound_is_refuted(mutate, claim, factor):
    mutate(rollouts.ERROR, sympy.sympify(factor, {s.name: s for s in rollouts.ERROR.expr.free_symbols}))
    assert lq.check(claim, fresh=True, jobs=1)[0].verdict == "refuted"


def test_a_biased_estimator_is_refuted(monkeypatch):
    def shrunk(*system, rollouts, **options):
        return identify_from_last_samples(*system, rollouts=rollouts, regularization=rollouts, **options)

    monkeypatch.setattr(rollouts, "identify_from_last_samples", shrunk)
    assert verdict(rollouts.last_samples.pin(SYSTEM | {"B": [[3], [10]], "N": 3000})) == "refuted"


def test_the_search_refutes_the_product_bound_without_its_witness():
    [result] = lq.check(regression.product, fresh=True)
    assert result.verdict == "refuted"
    assert result.witness["N"] < min(result.witness["m"], result.witness["n"])


def test_the_singular_value_bound_needs_its_dimension(mutate):
    mutate(regression.LEAST, to=regression.LEAST.at(n=0))
    assert verdict(regression.least_singular_value) == "refuted"


def test_an_inconsistent_estimator_misses_the_single_trajectory_rate():
    def ridge(A, B, T, trials, rng):
        return laws.norms(identify(A, B, steps=T, rng=rng, trials=trials, regularization=10 * T).B_hat - B)

    claim = trajectory.one_trajectory
    assert verdict(claim.but(measure=ridge, along={"c_0": claim.rule.along["c_0"]})) == "refuted"


def test_a_single_trajectory_bound_that_vanishes_as_delta_nears_one_is_refuted(mutate):
    mutate(trajectory.ERROR, (1 - sympy.Symbol("delta", positive=True)) ** 3)
    assert verdict(trajectory.any_confidence.but(along={"odds": laws.LIKELY})) == "refuted"


def test_without_a_first_input_the_median_error_is_ten_times_the_bound():
    A, B, rng = np.array([[0.5]]), np.array([[1000.0]]), np.random.default_rng(0)
    [link] = rollouts.step_inputs(A, B, 1, 100, 0.1, 1, 1, TRIALS, rng).links
    assert np.median(link.measured) / link.bound == pytest.approx(10, rel=0.1)
