from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest

from lqrcheck.algorithms import (
    Controller,
    average_cost,
    robust_common_lyapunov,
    robust_fir,
    robust_gamma,
    robust_iir,
    robust_objective,
)
from lqrcheck.algorithms.robust import _lyapunov, _program
from lqrcheck.algorithms.robust._fir import fir_norm
from lqrcheck.errors import InputError, NoSolutionError, NumericalError
from lqrcheck.linalg import dare, hinf_norm, lqr_gain, norm, resolvent_norm, spectral_radius, sqrtm

CHAIN = 0.01 * (np.eye(3, k=1) + np.eye(3, k=-1))
LAPLACIAN = 1.01 * np.eye(3) + CHAIN, np.eye(3), 1e-3 * np.eye(3), np.eye(3)
A = np.array([[0.9, 0.5, 0.0], [-0.2, 1.05, 0.3], [0.1, 0.0, 0.7]])
B = np.array([[1.0, 0.3], [0.0, 0.8], [0.4, -0.2]])
S = np.array([[1.0, 0.2, 0.0], [0.2, 2.0, 0.1], [0.0, 0.1, 0.5]])
R = np.array([[3.0, 0.5], [0.5, 8.0]])
SYSTEM, EPS = (A, B, S, R), (0.05, 0.12)
FORMS = [robust_fir, robust_iir, robust_common_lyapunov]


def cost_bound(form, result):
    return result.objective if form is robust_common_lyapunov else result.objective**2


def filter_norm(taps):
    return np.linalg.norm(np.fft.rfft(taps, 2**14, axis=0), 2, axis=(1, 2)).max()


def gram_program(length, alpha, slack, gamma, least=False):
    """The FIR program at every frequency at once, through the Gram matrix of a trigonometric polynomial."""
    (n, d), (eps_A, eps_B) = B.shape, EPS
    x, u = ([cp.Variable((rows, n)) for _ in range(length)] for rows in (n, d))
    t, a, b = cp.Variable(), cp.Variable(), cp.Variable()
    gram, V = cp.Variable((n * length, n * length), symmetric=True), A @ x[-1] + B @ u[-1]
    rules = [x[0] == t * np.eye(n), *(x[k + 1] == A @ x[k] + B @ u[k] for k in range(length - 1))]
    used = a + b + cp.sigma_max(V)
    rules += [t == 1 if least else used <= t - 1] + [V == 0] * (not slack)
    rules += [a == alpha * (a + b)] if alpha else []
    rules += [t == 1 / (1 - gamma)] if gamma else []
    for k in range(length):
        blocks = (gram[n * (i + k) : n * (i + k + 1), n * i : n * (i + 1)] for i in range(length - k))
        rules.append(sum(blocks) == (a + b) * np.eye(n) * (k == 0))
    taps = cp.vstack([eps_A * cp.hstack(x), eps_B * cp.hstack(u)])
    rules.append(cp.bmat([[gram, taps.T], [taps, cp.diag(cp.hstack([a] * n + [b] * d))]]) >> 0)
    cost = cp.norm(cp.vstack([sqrtm(S) @ cp.hstack(x), sqrtm(R) @ cp.hstack(u)]), "fro")
    return cp.Problem(cp.Minimize(used if least else cost), rules).solve(solver="CLARABEL")


@pytest.mark.parametrize(("length", "expected"), [(8, 0.743175), (16, 0.631563), (32, 0.61369)])
def test_fir_reference_objectives(length, expected):
    result = robust_fir(*LAPLACIAN, 0.02, 0.02, length=length)
    assert result.objective == pytest.approx(expected, rel=1e-4)
    assert result.lower_bound <= expected * (1 + 1e-5)


@pytest.mark.parametrize(
    ("length", "alpha", "slack", "gamma"),
    [(5, 0.5, False, None), (5, None, False, None), (2, 0.3, True, None), (5, None, True, 0.6)],
)
def test_fir_is_feasible_and_agrees_with_the_gram_program(length, alpha, slack, gamma):
    result = robust_fir(*SYSTEM, *EPS, length=length, alpha=alpha, slack=slack, gamma=gamma)
    optimum = gram_program(length, alpha, slack, gamma)
    assert result.lower_bound * (1 - 1e-6) <= optimum <= result.objective * (1 + 1e-6)
    assert result.objective == pytest.approx(optimum, rel=2e-4)

    x, u = result.Phi_x, result.Phi_u
    np.testing.assert_array_equal(x[0], np.eye(3))
    np.testing.assert_allclose(np.concatenate([x[1:], [-result.V]]), A @ x + B @ u, atol=1e-13)
    taps = np.hstack([EPS[0] / np.sqrt(result.alpha) * x, EPS[1] / np.sqrt(1 - result.alpha) * u])
    assert filter_norm(taps) + norm(result.V) <= result.gamma * (1 + 1e-6)
    h2 = np.sqrt(np.sum(x * (S @ x)) + np.sum(u * (R @ u)))
    assert result.objective == pytest.approx(h2 / (1 - result.gamma), rel=1e-12)


def test_fir_turns_infeasible_where_the_gram_program_does():
    options = {"length": 5, "alpha": None, "slack": True}
    edge = gram_program(**options, gamma=None, least=True)
    assert robust_fir(*SYSTEM, *EPS, **options, gamma=1.02 * edge).objective < np.inf
    with pytest.raises(NoSolutionError, match="infeasible"):
        robust_fir(*SYSTEM, *EPS, **options, gamma=0.98 * edge)


def test_slack_admits_a_stable_mode_that_no_input_reaches():
    system = (np.diag([1.1, 0.6]), [[1.0], [0.0]], np.eye(2), 1.0)
    with pytest.raises(NoSolutionError, match="slack=True"):
        robust_fir(*system, 0.01, 0.01, length=6)
    result = robust_fir(*system, 0.01, 0.01, length=6, slack=True)
    assert norm(result.V) >= 0.6**6
    assert result.controller.cost(*system) <= result.objective**2


def test_fir_norm_is_an_upper_bound_on_narrow_peaks_and_flat_gains():
    ringing = np.cos(1.2345 * np.arange(24))[:, None, None] * np.array([[1.0, 0.3], [0.0, 0.5]])
    for taps in (ringing, np.random.default_rng(0).normal(size=(9, 3, 2)), np.eye(8)[:, 3, None, None]):
        assert 0 <= fir_norm(taps) / filter_norm(taps) - 1 < 1.1e-5


@pytest.mark.parametrize(("form", "options"), [(robust_fir, {"length": 7}), (robust_iir, {"taps": 3})])
def test_realisation_has_the_designed_cost_on_the_estimate(form, options):
    result = form(*SYSTEM, *EPS, **options)
    assert result.controller.cost(*SYSTEM, sigma_w=1.3) == pytest.approx((1.3 * result.h2) ** 2, rel=1e-6)


def test_iir_gamma_is_the_norm_of_its_controllers_response():
    result = robust_iir(*SYSTEM, *EPS, taps=3, alpha=0.3)
    controller = result.controller
    loop = controller.closed_loop(A, B)
    x, u = np.eye(3, len(loop)), np.hstack([controller.D_K, controller.C_K])
    outputs = np.vstack([EPS[0] / np.sqrt(0.3) * x, EPS[1] / np.sqrt(0.7) * u])
    assert result.gamma == pytest.approx(hinf_norm(loop, x.T, outputs), rel=1e-5)
    assert result.objective < 0.999 * robust_objective(*SYSTEM, *EPS, result.K_hat, alpha=0.3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [{}, {"alpha": None}, {"gamma": 0.6}])
def test_objective_bounds_the_cost_on_systems_within_the_errors(form, options):
    result, rng = form(*SYSTEM, *EPS, **options), np.random.default_rng(1)
    for _ in range(4):
        errors = [np.linalg.qr(rng.normal(size=M.shape))[0] * eps for M, eps in zip((A, B), EPS, strict=True)]
        assert result.controller.cost(A + errors[0], B + errors[1], S, R) <= cost_bound(form, result)


@pytest.mark.parametrize("form", FORMS)
def test_no_error_gives_the_optimal_cost(form):
    assert cost_bound(form, form(*SYSTEM, 0, 0)) == pytest.approx(np.trace(dare(*SYSTEM)), rel=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("alpha", [0.5, None])
@pytest.mark.parametrize("eps", [(0.05, 0), (0, 0.1)])
def test_one_error_may_be_zero(form, alpha, eps):
    bound = cost_bound(form, form(*SYSTEM, *eps, alpha=alpha))
    assert np.trace(dare(*SYSTEM)) < bound <= cost_bound(form, form(*SYSTEM, 0.05, 0.1))


@pytest.mark.parametrize("form", FORMS)
def test_units_of_input_and_cost_do_not_matter(form):
    scaled = form(A, 1e5 * B, 1e-12 * S, 1e-2 * R, EPS[0], 1e5 * EPS[1])
    assert 1e12 * cost_bound(form, scaled) == pytest.approx(cost_bound(form, form(*SYSTEM, *EPS)), rel=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_infeasible_programs_are_told_apart(form):
    # The errors admit B = 0 with A unstable, which no controller stabilises.
    for arguments, options in [((1.2, 1, 1, 1, 0, 1.1), {}), ((*SYSTEM, *EPS), {"gamma": 0.05})]:
        with pytest.raises(NoSolutionError, match="infeasible"):
            form(*arguments, **options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fault", ["gives up", "lies"])
def test_a_faulty_solver_yields_neither_an_answer_nor_infeasibility(form, fault, monkeypatch):
    run, rng = _program.run_solver, np.random.default_rng(0)

    def faulty(program, **options):
        if fault == "gives up" or not run(program, **options):
            return False
        for variable in program.variables():
            variable.value = -3 * variable.value if variable.ndim else variable.value
        for dual in (dual for rule in program.constraints for dual in rule.dual_variables):
            dual.save_value(rng.normal(size=dual.shape))
        return True

    for module in (_program, _lyapunov):
        monkeypatch.setattr(module, "run_solver", faulty)
    with pytest.raises(NumericalError, match="not solved"):
        form(*LAPLACIAN, 0.06, 0.06)


def test_common_lyapunov_point_meets_the_printed_inequality():
    result = robust_common_lyapunov(*SYSTEM, *EPS, alpha=None)
    X, Z, alpha, gamma = result.X, result.K @ result.X, result.alpha, result.gamma
    outputs = np.vstack([EPS[0] * X, EPS[1] * Z])
    shares = gamma**2 * np.diag([alpha] * 3 + [1 - alpha] * 2)
    step, zero = A @ X + B @ Z, np.zeros((3, 5))
    matrix = np.block([[X - np.eye(3), step, zero], [step.T, X, outputs.T], [zero.T, outputs, shares]])
    assert -1e-12 < np.linalg.eigvalsh(matrix)[0] < 1e-6
    assert robust_gamma(A, B, result.K, *EPS, alpha=alpha) <= gamma
    fixed = [robust_common_lyapunov(*SYSTEM, *EPS, alpha=None, gamma=gamma * f) for f in (0.98, 1.02, 1.1)]
    assert result.objective <= 1.001 * min(point.objective for point in fixed)


def test_common_lyapunov_search_passes_over_a_local_minimum_near_zero_gain():
    result = robust_common_lyapunov(*SYSTEM, 0, 0.1)
    assert result.objective <= robust_common_lyapunov(*SYSTEM, 0, 0.1, gamma=0.3).objective


def test_static_objective_of_a_scalar_loop():
    # L = 0.5, so the resolvent peaks at 2 and the cost is (S + K²R)/(1 − L²).
    gamma = 2 * np.hypot(0.1 / np.sqrt(0.3), 0.2 * 0.35 / np.sqrt(0.7))
    expected = np.sqrt((3 + 5 * 0.35**2) / 0.75) / (1 - gamma)
    assert robust_objective(1.2, 2, 3, 5, 0.1, 0.2, -0.35, alpha=0.3) == pytest.approx(expected, rel=1e-6)
    assert robust_objective(1.2, 2, 3, 5, 0.5, 0.2, -0.35) == np.inf
    assert robust_objective(1.2, 2, 3, 5, 0.1, 0.2, 0.35) == np.inf


def test_iir_on_widely_scaled_systems():
    rng = np.random.default_rng(2)
    for _ in range(20):
        n, d = rng.integers(1, 4, size=2)
        A = rng.normal(size=(n, n))
        A *= (1 - 10 ** rng.uniform(-6, -1)) / spectral_radius(A)
        B, S, R = (M * 10 ** rng.uniform(-4, 4) for M in (rng.normal(size=(n, d)), np.eye(n), np.eye(d)))
        K = lqr_gain(A, B, S, R)
        eps = np.array([0.1, 0.1 / norm(K)]) / resolvent_norm(A + B @ K)
        result = robust_iir(A, B, S, R, *eps)
        assert result.objective <= min(
            1.001 * result.lower_bound, robust_objective(A, B, S, R, *eps, K) * 1.00001
        )


def test_answers_depend_on_neither_earlier_calls_nor_threads():
    def objective(eps):
        return robust_fir(*SYSTEM, eps, eps, length=6).objective

    errors = [0.03, 0.04, 0.05, 0.06]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(objective, errors)) == [objective(eps) for eps in errors[::-1]][::-1]


def test_controller_cost():
    K = 0.8 * lqr_gain(*SYSTEM)
    assert Controller.static(K).cost(*SYSTEM, sigma_w=1.3) == pytest.approx(
        average_cost(*SYSTEM, K, sigma_w=1.3)
    )
    assert robust_fir(*SYSTEM, *EPS, length=4).controller.cost(A, -B, S, R) == np.inf
    with pytest.raises(InputError, match="shape"):
        Controller.static(K).cost(*LAPLACIAN)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"length": 0}, "length"),
        ({"length": 10**6}, "length"),
        ({"alpha": 1}, "alpha"),
        ({"gamma": float("nan")}, "gamma"),
        ({"eps_A": -1}, "eps_A"),
        ({"eps_B": np.inf}, "eps_B"),
        ({"B_hat": B.T}, "B_hat"),
        ({"R": 0 * R}, "positive definite"),
        ({"S": A}, "S is not symmetric"),
        (dict.fromkeys(["A_hat", "B_hat", "S", "R"], np.eye(50)), "n \\+ d"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        robust_fir(**{"A_hat": A, "B_hat": B, "S": S, "R": R, "eps_A": 0.1, "eps_B": 0.1} | change)


def test_an_ill_conditioned_nominal_problem_is_refused_as_numerical():
    with pytest.raises(NumericalError):
        robust_iir(0.5, [[1e10, 1e10]], 1, np.eye(2), 1e-3, 1e-3)
