"""What a released lqrcheck stored opens whole. Each folder holds the files that one commit wrote."""

import csv
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import lqrcheck as lq
from lqrcheck.engine.results import read_results

RELEASES = [folder for folder in Path(__file__).parent.iterdir() if (folder / "results.json").exists()]
QUICK = ("--budget", "quick", "--jobs", 1, "--json", "out.json")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name, autouse=True)
def release(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    shutil.copytree(request.param / "witnesses", tmp_path / ".lqrcheck" / "witnesses")


def test_results_keep_every_field_and_make_a_report(cli, tmp_path):
    stored = json.loads((tmp_path / "results.json").read_text())["results"]
    _, results = read_results(tmp_path / "results.json")
    assert all(old.items() <= asdict(new).items() for old, new in zip(stored, results, strict=True))
    assert cli("report", "results.json").status == 0
    rows = csv.DictReader((tmp_path / "report" / "results.csv").read_text("utf-8").splitlines())
    assert [(row["id"], row["verdict"]) for row in rows] == [(old["id"], old["verdict"]) for old in stored]


def test_a_baseline_still_matches_and_still_guards(cli, tmp_path):
    assert cli("check", "lemmas.py", "--baseline", "baseline.json", *QUICK).document["baseline"] == []
    lemmas = tmp_path / "lemmas.py"
    lemmas.write_text(lemmas.read_text().replace("2 * norm(L)", "3 * norm(L)"))
    changes = cli("check", "lemmas.py::radius", "--baseline", "baseline.json", *QUICK).document["baseline"]
    assert [(change["id"], change["change"]) for change in changes] == [("radius", "moved")]


@pytest.mark.parametrize(
    ("target", "file"),
    [
        ("lemmas.py::normal_loops_only", "lemmas/normal_loops_only.json"),
        ("lemmas.py::draft/sine", "lemmas/draft_sine-1376b2.json"),
        ("lemmas.py::tail", "lemmas/tail.json"),
        ("thm-5.1.1/step-curvature", "thm-5.1.1_step-curvature-c60856.json"),
        ("lem-3.1.2", "lem-3.1.2.json"),
        ("thm-6.2.3", "thm-6.2.3.json"),
    ],
)
def test_a_witness_replays(target, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replay = lq.evaluate(target, Path("witnesses", file), trials=200)
    assert all(replay.assumptions.values())
    assert replay.tightness > 1


def test_a_saved_witness_is_still_tried_first(cli):
    [result] = cli("check", "lemmas.py::normal_loops_only", *QUICK).results
    assert (result["verdict"], result["examples"]) == ("refuted", 1)
