import csv
import subprocess
import sys

import matplotlib
import numpy as np
import pytest

from lqrcheck.bounds.figures.model_based import COMPARED, _summarise, _trial
from lqrcheck.bounds.figures.tables import column, spread
from lqrcheck.errors import InputError
from lqrcheck.experiments import reproduce
from lqrcheck.papers import FIGURES
from lqrcheck.report.style import figure, save


def table(folder, name):
    def parsed(text):
        try:
            return float(text)
        except ValueError:
            return text

    with open(folder / f"figure-{name}.csv") as file:
        return [{key: parsed(text) for key, text in row.items()} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    assert set(reproduce(None, folder, quick=True)) == set(folder.iterdir())
    return folder


@pytest.mark.parametrize("name", list(FIGURES))
def test_each_figure_is_written(quick, name):
    assert (quick / f"figure-{name}.pdf").read_bytes().startswith(b"%PDF")
    assert (quick / f"figure-{name}.png").read_bytes().startswith(b"\x89PNG")
    assert len(table(quick, name)) >= 6


@pytest.mark.parametrize("name", ["7.1", "7.2", "7.3"])
def test_designs_from_true_errors_keep_their_guarantee(quick, name):
    rows = [row for row in table(quick, f"{name}-trials") if "true" in row["method"]]
    assert rows
    assert all(row["outcome"] == "stable" and 0 < row["excess"] <= row["bound"] for row in rows)


def test_figures_share_their_identification_experiments(quick):
    first, third = (
        column(table(quick, f"{name}-trials"), "eps_A", method="FIR, bootstrap errors")
        for name in ("7.1", "7.3")
    )
    np.testing.assert_array_equal(first, third)
    assert len(set(first)) == 6


def test_every_method_learns_and_the_model_learns_most(quick):
    rows = table(quick, "7.4")
    first, last = (column(rows, "median", steps=steps) for steps in (1e4, 1e5))
    assert (last < first).all()
    assert column(rows, "method", steps=1e5)[last.argmin()] == "Nominal"


def test_simulated_risks_follow_the_exact_constants(quick):
    rows = [row for row in table(quick, "gap") if row["simulated"]]
    ratios = column(rows, "simulated") / column(rows, "exact")
    # Each point has a standard error of about 13%, and there are 16.
    assert abs(np.log(ratios)).max() < 0.6
    assert ratios.mean() == pytest.approx(1, abs=0.15)


def test_infeasible_designs_are_counted_as_such():
    [point] = _summarise(_trial(0, 0, 2, COMPARED[-1:]))
    assert (point["infeasible"], point["stable"], point["median"]) == (1, 0, np.inf)


def test_percentiles_survive_infinite_costs():
    assert list(spread(np.array([3, np.inf, 1, np.inf, 2]), 25).values()) == [2, 3, np.inf]


@pytest.mark.slow
def test_results_depend_on_the_seed_and_not_on_the_jobs(quick, tmp_path):
    command = "from lqrcheck.cli import main; main()"
    arguments = ["reproduce", "7.2", "--quick", "--jobs", "2", "--out", tmp_path]
    printed = subprocess.run(
        [sys.executable, "-c", command, *arguments], check=True, capture_output=True, text=True
    )
    assert "figure-7.2.pdf" in printed.stdout
    assert table(tmp_path, "7.2-trials") == table(quick, "7.2-trials")
    reproduce("7.2", tmp_path, quick=True, seed=1)
    assert table(tmp_path, "7.2-trials") != table(quick, "7.2-trials")


def test_bad_requests_are_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"no figure '7\.5'"):
        reproduce(["7.1", "7.5"], tmp_path)
    with pytest.raises(InputError, match="seed"):
        reproduce("7.1", tmp_path, seed=-1)
    with pytest.raises(InputError, match="Cannot make the folder"):
        reproduce("7.1", tmp_path / "file")


def test_style_leaves_no_trace_and_gives_the_same_bytes(tmp_path):
    def drawn(stem):
        with figure() as (fig, ax):
            ax.plot([1, 2], [3, 4])
        return [path.read_bytes() for path in save(fig, tmp_path / stem)]

    plain = drawn("a.1")
    with matplotlib.rc_context({"font.size": 30, "lines.linewidth": 9}):
        assert drawn("a.2") == plain
        assert matplotlib.rcParams["font.size"] == 30
