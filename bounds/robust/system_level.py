"""Section 5.2.1: system responses, and what happens when they meet the affine constraint only nearly."""

from typing import Any

import numpy as np
from numpy import ndarray

import lqrcheck as lq
from lqrcheck.linalg import maximum, minimum
from lqrcheck.systems import Transfer, affine_residual, closed_loop, controller_of

from .. import THESIS
from .responses import CONTROLLED, around_an_estimate, controller, equal, response, stable
from .uncertainty import level

_REALISATION = "The controller is realised as ŵ = (zΦx)⁻¹x and u = zΦu ŵ, with nothing cancelled."
_INVERSE = r"(I+\Delta)^{-1} \in \mathcal{RH}_\infty"


@lq.claim(
    CONTROLLED,
    id=THESIS.statement("thm-5.2.1/a"),
    latex=r"(zI-A)\Phi_x - B\Phi_u = I",
    reading="Checked on controllers with up to two states, which need not be stable themselves.",
    effort=0.08,
)
def responses_are_affine(
    A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray
) -> lq.Relation:
    """A stabilising controller's response, Φx from w to x and Φu from w to u, meets the affine constraint."""
    Phi = closed_loop(A, B, controller(A, B, K, A_Q, B_Q, C_Q))
    lq.assume(stable(Phi), "the controller is internally stabilising")
    return equal(affine_residual(A, B, Phi), Transfer.constant(np.eye(len(A))))


@responses_are_affine.restated(
    id=THESIS.statement("thm-5.2.1/b"),
    latex=r"(zI-A-B\mathbf{K})^{-1} = \Phi_x,\ \mathbf{K}(zI-A-B\mathbf{K})^{-1} = \Phi_u",
    reading=_REALISATION,
)
def affine_pairs_are_responses(
    A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray
) -> dict[str, lq.Relation]:
    """Every stable solution of the affine constraint is achieved by the internally stabilising K = ΦuΦx⁻¹."""
    Phi = response(A, B, K, A_Q, B_Q, C_Q)
    loop = closed_loop(A, B, controller_of(Phi))
    return {"internal stability": stable(loop), "response": equal(loop, Phi)}


def _filter(W_0: ndarray, W_1: ndarray) -> Transfer:
    """I + W₀ + W₁/z."""
    I = np.eye(len(W_0))
    return Transfer(0 * I, I, W_1, I + W_0)


def _tap(high: float) -> lq.Input:
    return lq.inputs.matrix("n", "n", scale=(1e-3, high)).with_default(lambda n: np.zeros((n, n)))


_INEXACT = around_an_estimate(
    lambda draw, _unit_mismatch: draw.scale("mismatch", 1e-3, 10) / 2 / _unit_mismatch,
    W_0=_tap(0.9),
    W_1=_tap(10),
).extend("responses of an estimate, times a filter I + W₀ + W₁/z, with n in (1, 3)")


def _inexact(
    A: ndarray, B: ndarray, exact: Transfer, W_0: ndarray, W_1: ndarray
) -> tuple[Transfer, Transfer]:
    """The pair Φ = `exact` (I + W₀ + W₁/z), and its (I + Δ)⁻¹ on the system (A, B)."""
    Phi = exact @ _filter(W_0, W_1)
    lq.assume(stable(Phi), "Φx and Φu are stable")
    return Phi, affine_residual(A, B, Phi).inverse()


@lq.claim(
    _INEXACT,
    id=THESIS.statement("thm-5.2.2/a"),
    latex=_INVERSE + r" \Rightarrow \rho(\mathrm{closed\ loop}) < 1",
    reading=_REALISATION,
    uses=["thm-5.2.1"],
    effort=0.08,
)
def stable_inverse_suffices(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, K: ndarray,
    A_Q: ndarray, B_Q: ndarray, C_Q: ndarray, W_0: ndarray, W_1: ndarray,
) -> lq.Relation:  # fmt: skip
    """If (I + Δ)⁻¹ is stable, then ΦuΦx⁻¹ stabilises the system.

    Here Φx and Φu are stable and strictly proper, and I + Δ = (zI − A)Φx − BΦu.
    """
    Phi, inverse = _inexact(A, B, response(A_hat, B_hat, K, A_Q, B_Q, C_Q), W_0, W_1)
    lq.assume(stable(inverse), "(I + Δ)⁻¹ is stable")
    return stable(closed_loop(A, B, controller_of(Phi)))


@stable_inverse_suffices.restated(
    id=THESIS.statement("thm-5.2.2/b"),
    latex=r"\Phi_u\Phi_x^{-1}\ \mathrm{stabilises} \Rightarrow " + _INVERSE,
    reading="The controller is the transfer function ΦuΦx⁻¹, as in (5.2.5), so a factor common to Φx and Φu "
    "cancels.",
    erratum=lq.Erratum(
        "missing hypothesis",
        "An unstable zero common to Φx and Φu cancels in ΦuΦx⁻¹ but remains in I + Δ. For A = 0, B = 1, "
        "Φx = 1/z + 2/z² and Φu = 0, the controller is 0 and stabilises, yet (I + Δ)⁻¹ = z/(z + 2) "
        "is unstable. The “only if” holds for the realisation ŵ = (zΦx)⁻¹x, u = zΦu ŵ, which cancels "
        "nothing, and no later result uses it.",
        "thm-5.2.2/b-corrected",
        "edge",
    ),
    witness={"A": 0, "B": 1, "A_hat": 0, "B_hat": 1, "K": 0, "W_1": 2},
)
def stable_inverse_is_necessary(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, K: ndarray,
    A_Q: ndarray, B_Q: ndarray, C_Q: ndarray, W_0: ndarray, W_1: ndarray,
) -> lq.Relation:  # fmt: skip
    """ΦuΦx⁻¹ stabilises the system only if (I + Δ)⁻¹ is stable."""
    nominal = A_hat, B_hat, K, A_Q, B_Q, C_Q
    _, inverse = _inexact(A, B, response(*nominal), W_0, W_1)
    lq.assume(stable(closed_loop(A, B, controller(*nominal))), "ΦuΦx⁻¹ stabilises (A, B)")
    return stable(inverse)


@stable_inverse_is_necessary.restated(
    latex=r"\rho(\mathrm{closed\ loop}) < 1 \Rightarrow " + _INVERSE, reading=_REALISATION, uses=["thm-5.2.1"]
)
def stable_inverse_is_necessary_for_the_realisation(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, K: ndarray,
    A_Q: ndarray, B_Q: ndarray, C_Q: ndarray, W_0: ndarray, W_1: ndarray,
) -> lq.Relation:  # fmt: skip
    """The uncancelled realisation is stable only if (I + Δ)⁻¹ is."""
    Phi, inverse = _inexact(A, B, response(A_hat, B_hat, K, A_Q, B_Q, C_Q), W_0, W_1)
    lq.assume(stable(closed_loop(A, B, controller_of(Phi))), "the realisation is internally stabilising")
    return stable(inverse)


@lq.claim(
    _INEXACT,
    id=THESIS.statement("thm-5.2.2/c"),
    latex=r"\mathbf{x} = \Phi_x(I+\Delta)^{-1}\mathbf{w},\ \mathbf{u} = \Phi_u(I+\Delta)^{-1}\mathbf{w}",
    uses=["thm-5.2.1"],
    effort=0.05,
)
def achieved_response(
    A: ndarray, B: ndarray, A_hat: ndarray, B_hat: ndarray, K: ndarray,
    A_Q: ndarray, B_Q: ndarray, C_Q: ndarray, W_0: ndarray, W_1: ndarray,
) -> lq.Relation:  # fmt: skip
    """The response of ΦuΦx⁻¹ on the system is [Φx; Φu](I + Δ)⁻¹."""
    Phi, inverse = _inexact(A, B, response(A_hat, B_hat, K, A_Q, B_Q, C_Q), W_0, W_1)
    return equal(closed_loop(A, B, controller_of(Phi)), Phi @ inverse)


def _least_norm(W_0: ndarray, W_1: ndarray) -> Any:
    """The least of the norms of W₀ + W₁/z as an operator on ℓ₂, ℓ₁ and ℓ∞."""
    sizes = abs(W_0) + abs(W_1)
    hinf = _filter(W_0, W_1).plus(-np.eye(len(W_0))).hinf()
    return minimum(hinf, maximum(sizes.sum(axis=0)), maximum(sizes.sum(axis=1)))


@lq.claim(
    CONTROLLED.extend(
        W_0=_tap(1).drawn(lambda draw, _first, _shrink: _first * _shrink),
        W_1=_tap(1).drawn(lambda draw, _second, _shrink: _second * _shrink),
        _first=_tap(1e2),
        _second=_tap(1e2),
        _shrink=lambda draw, _first, _second: level(draw, 0.1) / _least_norm(_first, _second),
    ),
    id=THESIS.statement("cor-5.2.3"),
    latex=r"\|\Delta\| < 1 \Rightarrow \rho(\mathrm{closed\ loop}) < 1",
    reading="An induced norm is that of Δ as an operator from a space of signals to itself. Those of ℓ₁, ℓ₂ "
    "and ℓ∞ are checked, of which one must be below 1, with Δ = W₀ + W₁/z. " + _REALISATION,
    uses=["thm-5.2.2/a"],
    effort=0.1,
)
def small_gain(
    A: ndarray, B: ndarray, K: ndarray, A_Q: ndarray, B_Q: ndarray, C_Q: ndarray, W_0: ndarray, W_1: ndarray
) -> lq.Relation:
    """If Δ has an induced norm below 1, then ΦuΦx⁻¹ stabilises the system."""
    lq.assume(lq.lt(_least_norm(W_0, W_1), 1), "‖Δ‖ < 1")
    Phi = response(A, B, K, A_Q, B_Q, C_Q) @ _filter(W_0, W_1)
    return stable(closed_loop(A, B, controller_of(Phi)))
