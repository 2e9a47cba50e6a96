"""Saved work, witnesses and baselines follow the code that they came from."""

import json
import subprocess
import sys

LEMMAS = """
import lqrcheck as lq

@lq.whp(lq.families.fixed(), delta=0.05)
def tail(rng):
    return lq.le(abs(rng.standard_normal()), 3)

@lq.claim(lq.Family(x=lambda draw: draw.real("x", 0, 1)), effort=0.2)
def unit(x):
    return lq.le(x, 1)
"""
QUICK = ("--budget", "quick", "--jobs", "1", "--json", "out.json")


def run(folder, *words):
    command = [sys.executable, "-B", "-m", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_resume_notices_a_change_in_a_module_from_another_folder(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "lemmas.py").write_text(
        "import sys; sys.path.append('src')\nimport lqrcheck as lq\nfrom estimator import error\n"
        "small = lq.claim(lq.families.fixed())(lambda: lq.le(error(), 2))\n"
    )
    for value, verdict in ((1, "supported"), (3, "refuted")):
        (tmp_path / "src" / "estimator.py").write_text(f"def error():\n    return {value}\n")
        run(tmp_path, "lqrcheck", "check", "lemmas.py", "--resume", "work", *QUICK)
        assert json.loads((tmp_path / "out.json").read_text())["results"][0]["verdict"] == verdict


def test_under_pytest_a_witness_is_dropped_when_its_family_is_narrowed(tmp_path):
    for top, status in ((9, 1), (1, 0)):
        (tmp_path / "lemmas.py").write_text(
            f"import lqrcheck as lq\ndef x(draw):\n    return draw.real('x', 0, {top})\n"
            "@lq.claim(lq.Family(x=x))\ndef unit(x):\n    return lq.le(x, 1)\n"
        )
        assert run(tmp_path, "pytest", "lemmas.py", "--lqrcheck-budget", "quick").returncode == status


def test_two_folders_with_a_module_of_one_name_are_refused(cli, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "twice_named.py").write_text("")
        (tmp_path / folder / "lemmas.py").write_text("import twice_named" + LEMMAS)
    refused = cli("check", "a/lemmas.py", "b/lemmas.py", *QUICK)
    assert refused.status == 2
    assert "twice_named.py" in refused.err


def test_a_baseline_notices_a_larger_delta_and_outlives_a_broken_claim(cli, tmp_path):
    def check(text, *words):
        (tmp_path / "lemmas.py").write_text(text)
        return cli("check", "lemmas.py", "--baseline", "baseline.json", *QUICK, *words)

    check(LEMMAS, "--update-baseline")
    assert "δ moved from 0.05 to 0.5" in check(LEMMAS.replace("0.05", "0.5")).out
    broken = check(LEMMAS.replace("draw.real", "draw.typo"), "--update-baseline")
    assert (broken.status, [result["reason"] for result in broken.results]) == (1, [None, "error"])
    assert check(LEMMAS).status == 0


def test_a_baseline_guards_algebra_with_symbols_of_its_own(cli, tmp_path):
    def check(factor, *words):
        (tmp_path / "algebra.py").write_text(
            "import lqrcheck as lq, sympy\nc = sympy.Symbol('c', positive=True)\n"
            "@lq.symbolic({'x': (0, 1), 'y': (0, lambda x: x)})\n"
            f"def scaled(x, y):\n    return lq.le(c * y, {factor} * c * x)\n"
        )
        return cli("check", "algebra.py", "--baseline", "baseline.json", *QUICK, *words)

    assert check(1, "--update-baseline").status == 0
    assert check(1).status == 0
    assert "bound (≤) moved" in check(2).out
