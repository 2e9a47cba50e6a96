"""Robust synthesis: controllers that stabilise every system within given errors of an estimate.

Each form restricts the robust program: over stable, strictly proper responses Φx and Φu,

    minimise    ‖[S^½ Φx; R^½ Φu]‖_H₂ / (1 − γ)
    subject to  (zI − Â) Φx − B̂ Φu = I,
                ‖[ε_A/√α Φx; ε_B/√(1−α) Φu]‖_H∞ ≤ γ < 1.

At a feasible point, u = Φu Φx⁻¹ x stabilises every (A, B) with ‖Â − A‖ ≤ ε_A and ‖B̂ − B‖ ≤ ε_B, and the
objective bounds √J there, for σ_w = 1.
"""

from ._fir import RobustFIR, robust_fir
from ._iir import RobustIIR, robust_iir
from ._lyapunov import RobustGain, robust_common_lyapunov
from ._problem import require_synthesis_size, robust_gamma, robust_objective

__all__ = [
    "RobustFIR",
    "RobustGain",
    "RobustIIR",
    "require_synthesis_size",
    "robust_common_lyapunov",
    "robust_fir",
    "robust_gamma",
    "robust_iir",
    "robust_objective",
]
