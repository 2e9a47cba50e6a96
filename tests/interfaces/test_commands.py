"""The command line and the pytest plugin on a researcher's own file."""

import json
import subprocess
import sys

import pytest

LEMMAS = '''
import numpy as np
import lqrcheck as lq
from lqrcheck.linalg import norm, spectral_radius

@lq.claim(lq.families.lqr(n=(1, 3)))
def radius(A):
    """The spectral radius is at most the norm."""
    lq.assume(lq.le(norm(A), 100), "moderate")
    return lq.le(spectral_radius(A), 2 * norm(A))

@lq.claim(lq.families.lqr(n=(1, 3)), uses=["radius"])
def frobenius(A):
    return lq.le(norm(A, "fro"), CONSTANT * norm(A))

@lq.whp(lq.Family(s=lq.inputs.positive()), delta=0.05)
def tail(s, rng):
    return lq.le(abs(s * rng.standard_normal()), 3 * s)

CONSTANT = 2
'''
QUICK = ("--budget", "quick", "--jobs", 1, "--json", "out.json")


@pytest.fixture
def write(tmp_path):
    def write(old="", new=""):
        assert old in LEMMAS
        (tmp_path / "lemmas.py").write_text(LEMMAS.replace(old, new))

    write()
    return write


def test_check_writes_strict_json_and_a_table(cli, write):
    run = cli("check", "lemmas.py", *QUICK)
    assert run.status == 0
    assert (run.document["schema"], run.document["seed"]) == (1, 0)
    assert [(r["id"], r["verdict"]) for r in run.results] == [
        (n, "supported") for n in ("radius", "frobenius", "tail")
    ]
    assert str(run.results[0]["examples"]) in run.out


def test_a_witness_is_saved_replayed_and_tried_first(cli, write):
    write("CONSTANT = 2", "CONSTANT = 1.5")
    first = cli("check", "lemmas.py::frobenius", *QUICK)
    [found] = first.results
    assert (first.status, found["verdict"], found["witness"]["n"]) == (1, "refuted", 3)
    replay = cli("eval", "lemmas.py::frobenius", "--system", found["witness_file"], "--json", "out.json")
    assert (replay.status, replay.results[0]["violated"]) == (1, True)
    assert replay.results[0]["measured"] == found["measured"]
    assert cli("check", "lemmas.py::frobenius", *QUICK).results[0]["examples"] == 1
    assert cli("check", "lemmas.py::frobenius", "--fresh", *QUICK).results[0]["examples"] > 100


def test_a_saved_witness_does_not_refute_a_claim_that_was_narrowed_since(cli, write, tmp_path):
    write("CONSTANT = 2", "CONSTANT = 1.5")
    assert cli("check", "lemmas.py::frobenius", *QUICK).status == 1
    file = tmp_path / "lemmas.py"
    file.write_text(file.read_text().replace("n=(1, 3)", "n=(1, 2)"))
    assert cli("check", "lemmas.py::frobenius", *QUICK).status == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["check", "thm-5.1.9"], "Did you mean"),
        (["check", "absent.py"], "no file"),
        (["check", "lemmas.py", "--budget", "huge"], "quick, default, thorough"),
        (["check", "lemmas.py", "--json", "absent/out.json"], "Cannot write"),
        (["check", "lemmas.py", "--json", "lemmas.py"], "would overwrite"),
        (["check", "lemmas.py", "--baseline", "absent.json"], "--update-baseline"),
        (["check", "lemmas.py", "--baseline", "lemmas.py", "--update-baseline"], "not an lqrcheck baseline"),
        (["eval", "lemmas.py"], "several claims"),
        (["eval", "lemmas.py::tail", "--set", "s=1", "--trials", 10**12], "trials must be"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(cli, write, tmp_path, words, cause):
    run = cli(*words)
    assert run.status == 2
    assert cause in run.err
    assert (tmp_path / "lemmas.py").read_text() == LEMMAS


def test_a_file_that_fails_to_load_is_named_with_its_line(cli, write):
    write("CONSTANT = 2", "CONSTANT = 1 / 0")
    run = cli("check", "lemmas.py")
    assert run.status == 2
    assert "lemmas.py:20: ZeroDivisionError" in run.err


def test_list_show_and_probe(cli, write):
    assert "The spectral radius is at most the norm." in cli("list", "lemmas.py").out
    assert "moderate" in cli("show", "lemmas.py::radius").out
    assert "moderate: no counterexample" in cli("probe", "lemmas.py::radius", *QUICK).out


def guard(cli, *more):
    run = cli("check", "lemmas.py", "--baseline", "baseline.json", *QUICK, *more)
    return run.status, {change["id"]: change for change in run.document["baseline"]}


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [
        ("2 * norm(A)", "2.001 * norm(A)", "radius"),
        ("norm(A), 100", "norm(A), 10", "radius"),
        ("spectral_radius(A), 2", "spectral_radius(A) / 2, 2", "radius"),
        ("3 * s", "4 * s", "tail"),
    ],
)
def test_the_baseline_catches_a_loosened_claim_on_any_seed(cli, write, tmp_path, old, new, moved):
    assert guard(cli, "--update-baseline")[0] == 0
    stored = (tmp_path / "baseline.json").read_text()
    assert guard(cli, "--seed", 7) == (0, {})
    guard(cli, "--seed", 8, "--update-baseline")
    assert (tmp_path / "baseline.json").read_text() == stored
    write(old, new)
    status, changes = guard(cli)
    assert (status, list(changes)) == (1, [moved])
    assert changes[moved]["dependants"] == ["frobenius"] * (moved == "radius")
    assert guard(cli, "--update-baseline")[0] == 0
    assert guard(cli) == (0, {})


def test_the_baseline_reports_added_and_removed_claims_and_keeps_unselected_ones(cli, write, tmp_path):
    guard(cli, "--update-baseline")
    write("def tail", "def renamed")
    status, changes = guard(cli)
    assert (status, {id: c["change"] for id, c in changes.items()}) == (
        1,
        {"renamed": "added", "tail": "removed"},
    )
    cli("check", "lemmas.py::renamed", "--baseline", "baseline.json", "--update-baseline", *QUICK)
    assert len(json.loads((tmp_path / "baseline.json").read_text())["claims"]) == 4


def test_pytest_runs_claims_and_shows_the_evidence(pytester):
    file = pytester.makepyfile(my_lemmas=LEMMAS.replace("CONSTANT = 2", "CONSTANT = 1.5"))
    run = pytester.runpytest_subprocess(file, "--lqrcheck-budget", "quick")
    run.assert_outcomes(passed=2, failed=1)
    run.stdout.fnmatch_lines(["frobenius: refuted", "*measured *, bound *", "*witness:", "*A = *"])


def test_neither_the_plugin_nor_help_loads_the_numerical_stack():
    code = "import sys, lqrcheck.pytest_plugin, lqrcheck.cli; print({'numpy', 'sympy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
