"""Linear algebra for control, with one set of names for float64 and for balls."""

from lqrcheck.linalg._balls.number import Ball, is_ball, maximum, midpoint, minimum, precision, to_balls
from lqrcheck.linalg._equations import dare, dlyap, dlyap_many, is_stable, lqr_gain, lqr_gain_many
from lqrcheck.linalg._escalation import float_only
from lqrcheck.linalg._factors import cholesky, det, inv, invariant_metric, logdet, pinv, solve, sqrtm
from lqrcheck.linalg._gains import hinf_norm, resolvent_norm, tau
from lqrcheck.linalg._spectra import (
    eigvalsh,
    lambda_max,
    lambda_min,
    norm,
    sigma_min,
    singular_values,
    spectral_radius,
)
from lqrcheck.linalg._symmetric_basis import skron, smat, svec
from lqrcheck.linalg.arguments import MAX_DIMENSION

__all__ = [
    "MAX_DIMENSION",
    "Ball",
    "cholesky",
    "dare",
    "det",
    "dlyap",
    "dlyap_many",
    "eigvalsh",
    "float_only",
    "hinf_norm",
    "inv",
    "invariant_metric",
    "is_ball",
    "is_stable",
    "lambda_max",
    "lambda_min",
    "logdet",
    "lqr_gain",
    "lqr_gain_many",
    "maximum",
    "midpoint",
    "minimum",
    "norm",
    "pinv",
    "precision",
    "resolvent_norm",
    "sigma_min",
    "singular_values",
    "skron",
    "smat",
    "solve",
    "spectral_radius",
    "sqrtm",
    "svec",
    "tau",
    "to_balls",
]
