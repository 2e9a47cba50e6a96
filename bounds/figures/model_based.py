"""Figures 7.1 to 7.3: nominal and robust control of system (7.1.1), identified from N rollouts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import lqrcheck as lq
from lqrcheck import algorithms
from lqrcheck.errors import NoSolutionError, NumericalError
from lqrcheck.linalg import dare, norm
from lqrcheck.report.style import COLOURS, figure, series

from .. import EXAMPLES
from .tables import Row, Task, column, draw_spreads, grouped, label_plainly, spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

HORIZON = 6
"""Transitions in a rollout. The thesis does not state it."""

TOLERANCE = 5e-3
"""The relative gap to which the FIR programs are solved: far below the spread between trials."""

SUBOPTIMALITY = r"Relative excess cost $(J - J_\star)/J_\star$"


class Design(NamedTuple):
    """A way to get a controller from an estimate. A robust design with no filter length is static."""

    errors: str | None = None
    length: int | None = None
    gamma: float | None = None

    @property
    def name(self) -> str:
        if self.errors is None:
            return "Nominal"
        return f"{'FIR' if self.length else 'CL'}, {self.errors} errors"


NOMINAL = Design()
ERRORS = ("true", "bootstrap")
COMPARED = (NOMINAL, *(Design(errors, length) for length in (32, None) for errors in ERRORS))
FIXED = (NOMINAL, *(Design(errors, 32, 0.999) for errors in ERRORS))


def _trial(seed: int, trial: int, rollouts: int, designs: tuple[Design, ...]) -> list[Row]:
    """Run one identification experiment, the same in every figure, and cost each design on the truth."""
    A, B, S, R = (EXAMPLES["7.1.1"][name] for name in "ABSR")
    experiment: dict[str, Any] = {"rollouts": rollouts, "horizon": HORIZON}
    rng = np.random.default_rng([seed, 1, trial, rollouts])
    A_hat, B_hat = (batch[0] for batch in algorithms.identify_from_rollouts(A, B, rng=rng, **experiment))
    bounds = {"true": (float(norm(A_hat - A)), float(norm(B_hat - B)))}
    if any(design.errors == "bootstrap" for design in designs):
        bounds["bootstrap"] = algorithms.bootstrap_errors(A_hat, B_hat, rng=rng, **experiment)

    optimum, rows = float(np.trace(dare(A, B, S, R))), []
    for design in designs:
        eps = bounds[design.errors] if design.errors else (0.0, 0.0)
        cost = bound = np.inf
        try:
            controller, bound = _synthesise(design, (A_hat, B_hat, S, R, *eps))
            cost = controller.cost(A, B, S, R)
            outcome = "stable" if cost < np.inf else "unstable"
        except NoSolutionError:
            outcome = "infeasible"
        except NumericalError:
            outcome = "unsolved"
        rows.append(
            {"method": design.name, "length": design.length, "rollouts": rollouts, "trial": trial}
            | {"eps_A": eps[0], "eps_B": eps[1], "outcome": outcome}
            | {"excess": cost / optimum - 1, "bound": bound / optimum - 1}
        )
    return rows


def _synthesise(design: Design, data: tuple) -> tuple[algorithms.Controller, float]:
    """The controller, and the bound on J that comes with it."""
    if design.errors is None:
        return algorithms.Controller.static(algorithms.certainty_equivalence(*data[:4])), np.inf
    if design.length is None:
        gain = algorithms.robust_common_lyapunov(*data, alpha=None, gamma=design.gamma)
        return gain.controller, gain.objective
    fir = algorithms.robust_fir(
        *data, length=design.length, alpha=None, gamma=design.gamma, tolerance=TOLERANCE
    )
    return fir.controller, fir.objective**2


def _comparison_tasks(seed: int, quick: bool, designs: tuple[Design, ...]) -> list[Task]:
    trials, grid = (3, (40, 100)) if quick else (100, (15, 25, 40, 60, 100))
    return [(_trial, (seed, trial, rollouts, designs)) for rollouts in grid for trial in range(trials)]


def _length_tasks(seed: int, quick: bool) -> list[Task]:
    trials, grid, lengths = (2, (40, 100), (4, 16)) if quick else (10, (25, 60, 100), (2, 4, 8, 16, 32, 64))
    designs = tuple(Design("true", length) for length in (*lengths, None))
    return [(_trial, (seed, trial, rollouts, designs)) for rollouts in grid for trial in range(trials)]


def _summarise(rows: list[Row]) -> list[Row]:
    return [
        key
        | {"trials": len(group)}
        | {
            name: len(column(group, "trial", outcome=name))
            for name in ("stable", "unstable", "infeasible", "unsolved")
        }
        | spread(column(group, "excess"), 25)
        | {"median_bound": spread(column(group, "bound"), 25)["median"]}
        for key, group in grouped(rows, "method", "length", "rollouts")
    ]


def _looks(designs: tuple[Design, ...]) -> dict[str, dict[str, Any]]:
    """Each method looks the same in every figure."""
    order = [design.name for design in COMPARED]
    return {
        design.name: series((6, 0, 5, 1, 4)[order.index(design.name)])
        | {"linestyle": "--" if design.errors == "bootstrap" else "-"}
        for design in designs
    }


def _draw_costs(ax: Axes, rows: list[Row], designs: tuple[Design, ...]) -> None:
    draw_spreads(ax, rows, "rollouts", 25, _looks(designs))
    ax.set(xlabel="Rollouts $N$", ylabel=SUBOPTIMALITY)


def _draw_comparison(rows: list[Row]) -> Figure:
    with figure(columns=2, height=2.8) as (fig, (costs, shares)):
        _draw_costs(costs, rows, COMPARED)
        costs.set_title("(a) Median and quartiles")
        # The robust methods often coincide here, so their markers are open and nested.
        for size, (method, look) in zip((4, 9, 7, 4.5, 2), _looks(COMPARED).items(), strict=True):
            stable, trials, at = (
                column(rows, key, method=method) for key in ("stable", "trials", "rollouts")
            )
            shares.plot(at, stable / trials, markersize=size, fillstyle="none", markeredgewidth=0.8, **look)
        shares.set(xlabel="Rollouts $N$", ylabel="Share of trials", ylim=(0, 1.06))
        shares.set_title("(b) A stabilising controller was found")
        fig.legend(loc="outside lower center", ncols=5)
    return fig


def _draw_fixed(rows: list[Row]) -> Figure:
    with figure(height=3.0) as (fig, ax):
        _draw_costs(ax, rows, FIXED)
        ax.set_title(r"$\gamma = 0.999$: median and quartiles")
        fig.legend(loc="outside lower center", ncols=2)
    return fig


def _draw_lengths(rows: list[Row]) -> Figure:
    from matplotlib.lines import Line2D

    fir, static = Design("true", 1).name, Design("true").name
    with figure(columns=2, height=2.8, sharey=True) as (fig, axes):
        for ax, key, title in zip(
            axes, ("median", "median_bound"), ("(a) Cost achieved", "(b) Upper bound"), strict=True
        ):
            for index, (size, group) in enumerate(grouped(rows, "rollouts")):
                lengths = column(group, "length", method=fir)
                label = f"FIR, $N = {size['rollouts']}$"
                ax.plot(lengths, column(group, key, method=fir), label=label, **series(index))
                ax.axhline(column(group, key, method=static)[0], color=COLOURS[index], linestyle=":")
            ax.set_xscale("log", base=2)
            ax.set_xticks(lengths, [str(length) for length in lengths])
            ax.set(xlabel="Filter length $L$", yscale="log", title=f"{title}, median")
        axes[0].set_ylabel(SUBOPTIMALITY)
        label_plainly(axes[0].yaxis)
        dotted = Line2D([], [], color="0.3", linestyle=":", label="CL, same $N$")
        fig.legend(
            handles=[*axes[0].get_legend_handles_labels()[0], dotted], loc="outside lower center", ncols=4
        )
    return fig


COMPARISON = lq.Figure(
    lambda seed, quick: _comparison_tasks(seed, quick, COMPARED), _draw_comparison, _summarise
)
LENGTHS = lq.Figure(_length_tasks, _draw_lengths, _summarise)
FIXED_GAMMA = lq.Figure(lambda seed, quick: _comparison_tasks(seed, quick, FIXED), _draw_fixed, _summarise)
