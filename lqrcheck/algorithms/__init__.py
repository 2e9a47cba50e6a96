"""Algorithms for the linear quadratic regulator: simulation, identification, synthesis and learning."""

from lqrcheck.systems import (
    Controller,
    average_cost,
    certainty_equivalence,
    cost_gap,
    finite_horizon_cost,
    finite_horizon_gap,
    greedy_gain,
    q_matrix,
    stationary_covariance,
    value_matrix,
)

from ._gradients import derivative_free, policy_gradient, projected_sgd, reinforce
from ._identification import (
    Model,
    bootstrap_errors,
    identify,
    identify_from_last_samples,
    identify_from_rollouts,
    least_squares,
)
from ._iteration import approximate_policy_iteration, policy_iteration, value_iteration
from ._plug_in import nominal_policy, plug_in_value
from ._simulation import Trajectories, simulate
from ._temporal_difference import QStatistics, lspi, lstd, lstdq, lstdq_statistics
from .robust import (
    RobustFIR,
    RobustGain,
    RobustIIR,
    require_synthesis_size,
    robust_common_lyapunov,
    robust_fir,
    robust_gamma,
    robust_iir,
    robust_objective,
)

__all__ = [
    "Controller",
    "Model",
    "QStatistics",
    "RobustFIR",
    "RobustGain",
    "RobustIIR",
    "Trajectories",
    "approximate_policy_iteration",
    "average_cost",
    "bootstrap_errors",
    "certainty_equivalence",
    "cost_gap",
    "derivative_free",
    "finite_horizon_cost",
    "finite_horizon_gap",
    "greedy_gain",
    "identify",
    "identify_from_last_samples",
    "identify_from_rollouts",
    "least_squares",
    "lspi",
    "lstd",
    "lstdq",
    "lstdq_statistics",
    "nominal_policy",
    "plug_in_value",
    "policy_gradient",
    "policy_iteration",
    "projected_sgd",
    "q_matrix",
    "reinforce",
    "require_synthesis_size",
    "robust_common_lyapunov",
    "robust_fir",
    "robust_gamma",
    "robust_iir",
    "robust_objective",
    "simulate",
    "stationary_covariance",
    "value_iteration",
    "value_matrix",
]
