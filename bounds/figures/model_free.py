"""Figure 7.4: model-free methods against nominal control on system (7.2.1), with the thesis's tuning."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import lqrcheck as lq
from lqrcheck import algorithms
from lqrcheck.linalg import dare, lqr_gain
from lqrcheck.report.style import figure, series

from .. import EXAMPLES
from .model_based import SUBOPTIMALITY
from .tables import Row, Task, column, draw_spreads, grouped, spread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("PG (simple)", "PG (vf)", "DFO", "PI", "PI (full)", "Nominal")
HORIZON = 100
STEPS = np.array([10, 20, 50, 100, 200, 500, 1000]) * 1000


def _gains(method: str, steps: np.ndarray, **sampling: Any) -> np.ndarray:
    """The gain that each trial has reached, from K = 0, after each number of steps."""
    A, B, S, R = (EXAMPLES["7.2.1"][name] for name in "ABSR")
    start = (A, B, S, R, np.zeros(B.T.shape))
    descent = {"horizon": HORIZON, "max_norm": 5 * np.linalg.norm(lqr_gain(A, B, S, R))} | sampling
    match method:
        case "Nominal":
            A_hat, B_hat = algorithms.identify(A, B, steps=steps, **sampling)
            return algorithms.certainty_equivalence(A_hat, B_hat, S, R)
        case "PI":
            return algorithms.lspi(*start, iterations=3, steps=steps // 3, reuse_data=False, **sampling)[
                :, :, -1
            ]
        case "PI (full)":
            return algorithms.lspi(*start, iterations=15, steps=steps, **sampling)[:, :, -1]
        case "DFO":
            pairs = steps // (2 * HORIZON)
            return algorithms.derivative_free(
                *start, iterations=pairs, step_size=1e-4, sigma_eta=1e-3, **descent
            )
    baseline: Any = "value" if method == "PG (vf)" else "simple"
    rollouts = steps // HORIZON
    return algorithms.policy_gradient(
        *start, iterations=rollouts, baseline=baseline, step_size=1e-5, **descent
    )


def _trials(seed: int, method: str, trials: int, steps: np.ndarray) -> list[Row]:
    A, B, S, R = (EXAMPLES["7.2.1"][name] for name in "ABSR")
    gains = _gains(method, steps, trials=trials, rng=np.random.default_rng([seed, 4, METHODS.index(method)]))
    excess = algorithms.cost_gap(A, B, S, R, gains) / np.trace(dare(A, B, S, R))
    return [
        {"method": method, "steps": int(size), "trial": trial, "excess": float(excess[trial, rung])}
        for rung, size in enumerate(steps)
        for trial in range(trials)
    ]


def _tasks(seed: int, quick: bool) -> list[Task]:
    size = (10, STEPS[:4]) if quick else (100, STEPS)
    return [(_trials, (seed, method, *size)) for method in METHODS]


def _summarise(rows: list[Row]) -> list[Row]:
    return [
        key
        | {"trials": len(group), "stable": int(np.isfinite(column(group, "excess")).sum())}
        | spread(column(group, "excess"), 10)
        for key, group in grouped(rows, "method", "steps")
    ]


def _draw(rows: list[Row]) -> Figure:
    looks = {method: series(index) for method, index in zip(METHODS, (1, 5, 2, 0, 3, 6), strict=True)}
    with figure(height=3.2) as (fig, ax):
        draw_spreads(ax, rows, "steps", 10, looks)
        ax.set(xscale="log", xlabel="Time steps", ylabel=SUBOPTIMALITY)
        ax.set_title("Median, and 10th to 90th percentile")
        fig.legend(loc="outside lower center", ncols=3)
    return fig


MODEL_FREE = lq.Figure(_tasks, _draw, _summarise)
