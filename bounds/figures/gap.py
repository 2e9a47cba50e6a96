"""The gap between model-based and model-free policy optimisation (Theorems 6.2.4 and 6.2.5), in n and T."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import lqrcheck as lq
from lqrcheck.report.style import figure, series

from .tables import Row, Task, column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLAIMS = {
    "PG (simple)": "thm-6.2.5/exact-simple",
    "PG (value)": "thm-6.2.5/exact-value",
    "PG (advantage)": "thm-6.2.5/exact-advantage",
    "Nominal": "thm-6.2.4/exact",
}
RHO = 0.8
HELD = {"n": 3, "T": 4}
"""The value of each input while the other varies."""


def _point(seed: int, method: str, varied: str, value: int, simulate: bool, quick: bool) -> list[Row]:
    """The exact limit of N·E[J(K̂) − J⋆] on 𝓖(ρ, 1), and if asked, what the algorithm really does."""
    shape = HELD | {varied: value}
    U = np.full((shape["n"], 1), shape["n"] ** -0.5)
    system = {"A": RHO * U @ U.T, "B": RHO * U, "T": shape["T"], "sigma_w": 1.0, "sigma_eta": 1.0}
    exact = lq.evaluate(CLAIMS[method], system | {"size": 10}, trials=2).bound
    row = {"method": method, "varied": varied, **shape, "exact": exact}
    if not simulate:
        return [row | dict.fromkeys(("simulated", "low_99", "high_99", "rollouts", "trials"))]

    # The limit sets in once the risk, exact/N, is small. A trial averages over n entries of K.
    rollouts = int(max(4000, (50 if quick else 200) * exact))
    trials = max(32, (128 if quick else 1536) // shape["n"])
    stream = int(np.random.SeedSequence([seed, *shape.values()]).generate_state(1)[0])
    found = lq.evaluate(CLAIMS[method], system | {"size": rollouts}, trials=trials, seed=stream)
    low, high = found.interval or (None, None)
    return [
        row
        | {
            "simulated": found.measured,
            "low_99": low,
            "high_99": high,
            "rollouts": rollouts,
            "trials": trials,
        }
    ]


def _tasks(seed: int, quick: bool) -> list[Task]:
    drawn, simulated = (range(2, 5), (2, 4)) if quick else (range(2, 13), (2, 3, 5, 8, 12))
    return [
        (_point, (seed, method, varied, value, value in simulated, quick))
        for varied in HELD
        for method in CLAIMS
        for value in drawn
    ]


def _draw(rows: list[Row]) -> Figure:
    panels = {"n": ("States $n$", f"(a) $T = {HELD['T']}$"), "T": ("Horizon $T$", f"(b) $n = {HELD['n']}$")}
    simulated = [row for row in rows if row["simulated"] is not None]
    with figure(columns=2, height=2.8, sharey=True) as (fig, axes):
        for ax, (varied, (label, title)) in zip(axes, panels.items(), strict=True):
            for method, index in zip(CLAIMS, (1, 5, 2, 6), strict=True):
                look, own = series(index), {"method": method, "varied": varied}
                ax.plot(
                    column(rows, varied, **own),
                    column(rows, "exact", **own),
                    color=look["color"],
                    linewidth=0.9,
                )
                at, mean, low, high = (
                    column(simulated, key, **own) for key in (varied, "simulated", "low_99", "high_99")
                )
                ax.errorbar(
                    at, mean, [mean - low, high - mean], linestyle="", elinewidth=0.8, label=method, **look
                )
            ax.set(xscale="log", yscale="log", xlabel=label, title=title)
            ax.set_xticks(at, [str(value) for value in at])
            ax.set_xticks([], minor=True)
        axes[0].set_ylabel(r"Scaled risk $N\,\mathbb{E}[J(\hat{K}) - J_\star]$")
        fig.legend(
            *axes[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=4,
            title="Lines: exact limits. Points: simulation, with 99% intervals.",
        )
    return fig


GAP = lq.Figure(_tasks, _draw)
