"""Known linear systems: costs, Gramians, transfer functions and stability, in float64 and in balls."""

from ._costs import (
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
from ._files import load_system
from ._gramians import controllability_matrix, gramian, noise_covariance, state_covariance, summed_covariances
from ._optimum import Optimum, optimal_loop
from ._plant import Plant
from ._stability import best_rate, transient
from ._transfer import Controller, Transfer, affine_residual, closed_loop, controller_of

__all__ = [
    "Controller",
    "Optimum",
    "Plant",
    "Transfer",
    "affine_residual",
    "average_cost",
    "best_rate",
    "certainty_equivalence",
    "closed_loop",
    "controllability_matrix",
    "controller_of",
    "cost_gap",
    "finite_horizon_cost",
    "finite_horizon_gap",
    "gramian",
    "greedy_gain",
    "load_system",
    "noise_covariance",
    "optimal_loop",
    "q_matrix",
    "state_covariance",
    "stationary_covariance",
    "summed_covariances",
    "transient",
    "value_matrix",
]
