"""The exact constants of Theorems 6.2.1 to 6.2.5: their values, and that simulation can tell them wrong."""

import functools

import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.bounds.evaluation import risks as evaluation
from lqrcheck.bounds.evaluation import steps as evaluation_steps
from lqrcheck.bounds.optimisation import risks as optimisation
from lqrcheck.bounds.optimisation.steps import cost_gradient
from lqrcheck.linalg import dlyap

NOISE = {"sigma_w": 1.3, "sigma_eta": 0.7}
LOOP = {"A": [[0.6, 0.5], [-0.1, 0.4]], "B": [[0.3], [1]], "S": [[1, 0.2], [0.2, 2]], "R": 0.5}
LOOP |= {"K": [[0.1, 0.2]], **NOISE}
B = np.array([[1, 0.3], [0, 0.8], [0.4, -0.2]])
A = B @ [[0.3, 0.4, -0.1], [0, 0.2, 0.3]]
PAIR = {"A": A, "B": B, "T": 4, **NOISE}

REFERENCES = [
    (evaluation.plug_in_exact, LOOP, 210.00729),
    (evaluation.lstd_exact, LOOP, 1050.7418),
    (optimisation.nominal_exact, PAIR, 11.499321),
    (optimisation.REINFORCE_EXACT[0], PAIR, 864.70773),
    (optimisation.REINFORCE_EXACT[1], PAIR, 198.80627),
    (optimisation.REINFORCE_EXACT[2], PAIR, 9.6629305),
]
references = pytest.mark.parametrize(
    ("claim", "system", "limit"), REFERENCES, ids=[r[0].id for r in REFERENCES]
)


def off_by(claim, factor):
    @functools.wraps(claim.function)
    def wrong(**values):
        [link] = claim(**values).links
        return lq.eq(link.measured, factor * link.bound)

    return claim.but(function=wrong, id=f"{claim.id}-times-{factor}")


@references
def test_reference_values(claim, system, limit):
    result = lq.evaluate(claim, system | {"size": 300}, trials=8)
    assert result.bound == pytest.approx(limit, rel=1e-7)
    assert result.size == 300
    assert all(result.assumptions.values())


@pytest.mark.slow
@references
def test_simulation_meets_the_reference_within_two_percent_and_rejects_twenty(claim, system, limit):
    pinned = claim.pin(system)
    right, *wrong = lq.check(pinned, off_by(pinned, 0.8), off_by(pinned, 1.2), budget="thorough")
    assert right.verdict == "supported"
    assert right.measured == pytest.approx(limit, rel=0.02)
    assert [result.verdict for result in wrong] == ["refuted", "refuted"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "system", "sizes"),
    [(evaluation.lstd_exact, LOOP, [2000, 8000]), (optimisation.nominal_exact, PAIR, [200, 800])],
    ids=["lstd", "nominal"],
)
def test_a_constant_off_by_a_fifth_is_refuted(claim, system, sizes):
    pinned = claim.pin(system).but(sizes=sizes)
    results = lq.check(pinned, off_by(pinned, 0.8), off_by(pinned, 1.2))
    assert [result.verdict for result in results] == ["supported", "refuted", "refuted"]


@pytest.mark.slow
@pytest.mark.parametrize("change", [np.transpose, np.zeros_like])
def test_the_wrong_dynamics_in_the_covariance_sum_are_refuted(change, monkeypatch):
    summed = optimisation.summed_covariances
    monkeypatch.setattr(optimisation, "summed_covariances", lambda A, W, steps: summed(change(A), W, steps))
    [result] = lq.check(optimisation.nominal_exact, fresh=True, jobs=1)
    assert result.verdict == "refuted"


@pytest.mark.slow
def test_too_little_of_the_gain_term_is_refuted(mutate):
    limit, gain = optimisation.NOMINAL_LIMIT, optimisation._gain
    mutate(limit, to=limit.expr.subs(gain, 0.7 * gain))
    [result] = lq.check(optimisation.nominal_exact, fresh=True, jobs=1)
    assert result.verdict == "refuted"


def test_an_estimator_that_drops_a_third_of_its_data_is_refuted():
    def wasteful(A, B, S, R, K, sigma_w, sizes, trials, rng):
        return 1.5 * evaluation.lstd_risk(A, B, S, R, K, sigma_w, 2 * sizes // 3, trials, rng)

    [result] = lq.check(evaluation.lstd_exact.pin(LOOP).but(measure=wasteful, sizes=[600, 2400]))
    assert result.verdict == "refuted"


def test_an_estimator_that_transposes_the_loop_never_settles():
    def transposed(A, B, S, R, K, sigma_w, sizes, trials, rng):
        L, cost = A + B @ K, S + K.T @ R @ K
        V_hat = lq.algorithms.plug_in_value(L.T, B, cost, R, 0 * K, steps=sizes, trials=trials, rng=rng)
        return sizes * np.sum((V_hat - dlyap(L, cost)) ** 2, axis=(2, 3))

    claims = evaluation.plug_in_bound, evaluation.plug_in_exact
    results = lq.check(*(c.pin(LOOP).but(measure=transposed, sizes=[500, 2000]) for c in claims))
    assert [(result.verdict, result.reason) for result in results] == [("inconclusive", "unsettled")] * 2


def test_the_scalar_counterexample_to_the_printed_lstd_bound():
    result = lq.evaluate(evaluation.lstd_bound, {"A": 0.8, "B": 1, "S": 1, "R": 1, "K": 0}, trials=4000)
    assert result.bound == pytest.approx(329.2, abs=0.05)
    assert result.interval[0] < 217.3 < result.interval[1] < 240


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({"A": A + 0.01 * np.eye(3)}, "range(A) ⊆ range(B)"),
        ({"A": 5 * A}, "A is stable"),
        ({"zeta": 0.1}, "ζ > ‖K⋆‖"),
    ],
)
def test_a_missed_hypothesis_is_named(change, missed):
    result = lq.evaluate(optimisation.REINFORCE_EXACT[2], PAIR | change | {"size": 10}, trials=8)
    assert [name for name, holds in result.assumptions.items() if not holds] == [missed]


def test_the_spectral_form_agrees_with_the_general_one_on_a_projector_loop():
    given = {"basis": np.random.default_rng(0).normal(size=(5, 2)), "rho": 0.9, "share": 0.4}
    L = lq.families.projector_loops().complete(given, ["A"])["A"]
    general = [
        limit(L, dlyap(L, np.eye(5)), 1.3) for limit in (evaluation.plug_in_limit, evaluation.lstd_limit)
    ]
    assert evaluation_steps.symmetric_limits(np.array([0.9, 0.54]), np.array([2, 3])) == pytest.approx(
        general
    )


def limits(A, B, **enlargement):
    return [optimisation.nominal_limit(A, B, 6, 1.3, 0.7, **enlargement)] + [
        optimisation.reinforce_limit(B, 6, 1.3, 0.7, baseline, **enlargement)
        for baseline in optimisation.NOISES
    ]


def test_copies_and_idle_states_agree_with_the_system_written_out():
    large = np.pad(np.kron(np.eye(3), A), (0, 2)), np.pad(np.kron(np.eye(3), B), ((0, 2), (0, 0)))
    assert limits(A, B, copies=3, idle=2) == pytest.approx(limits(*large))


def test_a_cancelling_pair_is_copies_of_a_scalar_one():
    given = {"basis": np.random.default_rng(0).normal(size=(5, 2)), "rho": 0.6}
    pair, scalar = lq.families.cancelling_pairs().complete(given, ["A", "B"]), np.array([[0.6]])
    assert limits(scalar, scalar, copies=2, idle=3) == pytest.approx(limits(pair["A"], pair["B"]))


def test_the_gradient_is_that_of_the_cost():
    K, direction = np.random.default_rng(0).normal(size=(2, 2, 3))
    gains = np.array([K + 1e-6 * direction, K - 1e-6 * direction])
    ahead, behind = lq.systems.finite_horizon_cost(A, B, np.eye(3), np.zeros((2, 2)), gains, horizon=5)
    assert np.sum(cost_gradient(A + B @ K, B, np.eye(3), 5) * direction) == pytest.approx(
        (ahead - behind) / 2e-6
    )
