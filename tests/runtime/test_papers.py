"""A second paper, installed through the entry point, beside the thesis."""

import json
import os
import subprocess
import sys

import pytest

CLAIMS = '''
import lqrcheck as lq

@lq.claim(lq.families.fixed(x=2.0), id="thm-5.1.1", uses=["lem-1"])
def twin(x):
    """The other paper's theorem."""
    return lq.le(x, 1)

@lq.claim(lq.families.fixed(x=2.0), id="lem-1")
def lemma(x):
    return lq.le(x, 4)

def tail_of(scale):
    def run(trials, rng):
        return scale * abs(rng.standard_normal(trials))

    return lq.whp(lq.families.fixed(), delta=0.05, measure=run, id=f"tail/{scale}")(
        lambda measured: lq.le(measured, 3)
    )

TAILS = [tail_of(1), tail_of(100)]
'''
PAPER = """
import lqrcheck as lq

PAPER = lq.Paper("doe", "Doe (2020)", examples={"7.1.1": {"x": 0.5}, "cart": {"x": 3}})

@lq.claim(lq.Family(x=lq.inputs.scalar(0, 4)), id=PAPER.step("prop-2/step-a"))
def step(x):
    return lq.le(x, 4)
"""
QUICK = ("--budget", "quick", "--jobs", 1, "--json", "out.json")


@pytest.fixture
def run(tmp_path):
    """Run a command with two more catalogues installed, one of which declares no Paper."""
    for path, text in {
        "other/__init__.py": "",
        "other/claims.py": CLAIMS,
        "third/__init__.py": PAPER,
        "more-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: more\nVersion: 1\n",
        "more-1.dist-info/entry_points.txt": "[lqrcheck.catalogues]\nanother = other\nthird = third\n",
    }.items():
        file = tmp_path / "site" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def run(*words):
        command = [sys.executable, "-m", "lqrcheck", *map(str, words)]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        done.results = json.loads((tmp_path / "out.json").read_text())["results"] if "--json" in words else []
        return done

    return run


def test_an_id_has_a_prefix_only_where_two_papers_share_it(run):
    ids = [line.split()[0] for line in run("list").stdout.splitlines()]
    assert {"thesis:thm-5.1.1", "another:thm-5.1.1", "thm-5.1.1/corrected", "lem-1"} <= set(ids)
    assert [id for id in ids if ":" in id] == ["thesis:thm-5.1.1", "another:thm-5.1.1"]
    shown = run("show", "thm-5.1.1").stdout
    assert all(part in shown for part in ("thesis:thm-5.1.1  (", "another:thm-5.1.1  (", "  lem-1\n"))


def test_an_ambiguous_id_is_not_checked(run):
    refused = run("check", "thm-5.1.1")
    assert refused.returncode == 2
    assert "thesis:thm-5.1.1 or another:thm-5.1.1" in refused.stderr


def test_twins_keep_their_own_results_and_baselines(run, tmp_path):
    twins = ("check", "another:thm-5.1.1", "thesis:thm-5.1.1/algebra", "--baseline", "baseline.json")
    done = run(*twins, "--update-baseline", "--budget", "quick", "--jobs", 2, "--json", "out.json")
    assert [(r["paper"], r["verdict"]) for r in done.results] == [
        ("another", "refuted"),
        ("thesis", "proved"),
    ]
    assert done.results[0]["command"].startswith("lqrcheck check another:thm-5.1.1 ")
    stored = json.loads((tmp_path / "baseline.json").read_text())["claims"]
    assert set(stored) == {"another:thm-5.1.1", "thm-5.1.1/algebra"}
    assert "0 claims differ" in run(*twins, *QUICK).stdout


def test_a_paper_gives_its_claims_their_source_and_brings_its_examples(run):
    [result] = run("check", "prop-2", "--system", "cart", *QUICK).results
    assert (result["source"], result["role"]) == ("Doe (2020), proof of Proposition 2", "step")
    assert (result["paper"], result["tightness"]) == ("doe", 0.75)
    assert "thesis:7.1.1 or doe:7.1.1" in run("eval", "prop-2", "--system", "7.1.1").stderr
    assert run("eval", "prop-2", "--system", "doe:7.1.1", "--json", "out.json").results[0]["measured"] == 0.5


def test_experiments_from_one_factory_do_not_share_samples_under_resume(run):
    plain = run("check", "tail", *QUICK).results
    assert [result["verdict"] for result in plain] == ["supported", "refuted"]
    for _ in range(2):
        resumed = run("check", "tail", "--resume", "work", "--fresh", *QUICK).results
        assert [result["tightness"] for result in resumed] == [result["tightness"] for result in plain]
