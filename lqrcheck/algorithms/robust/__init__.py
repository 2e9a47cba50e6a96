"""Robust synthesis: controllers that stabilise every system within given errors of an estimate."""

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
