import csv
import os
import re
import shutil
import subprocess

import pytest

import lqrcheck as lq
from lqrcheck.engine.results import Results, write_results
from lqrcheck.report.mathml import typeset

HOSTILE = r"=<script>alert(1)</script> 5% a_b & $x \input{x} ‖K̂ − Â‖² ≤ σ_w Γ⁹ 𝓕 Aᵀ 漢"


@pytest.fixture
def folder(cli, tmp_path):
    curve = {"name": HOSTILE, "x": [1, 2, 4], "y": [0.5, None, 2], "low": [0, 0, 1], "high": [None, 1, 3]}
    witness = {"A": [[1e-9, 2.0], [1.000001, None]], HOSTILE: 2}
    false = lq.Result(HOSTILE, "limit", "refuted", "supported", statement=HOSTILE, latex=r"\frac{a}{b}")
    false.witness, false.curves = witness, [curve]
    others = [lq.Result(f"[{i}]", "claim", "supported", "supported", uses=[HOSTILE]) for i in range(250)]
    write_results(tmp_path / "saved.json", [false, *others], 0)
    assert cli("report", "saved.json", "--out", "report").status == 0
    return tmp_path / "report"


def run(name, *words, cwd):
    if not shutil.which(name) and os.environ.get("CI") != "true":
        pytest.skip(f"{name} is not installed")
    return subprocess.run([name, *words], cwd=cwd, capture_output=True, check=True, timeout=120).stdout


def test_the_page_opens_in_chromium(folder):
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    ) + " --no-sandbox" * (os.geteuid() == 0)
    profile, page = f"--user-data-dir={folder / 'profile'}", (folder / "index.html").as_uri()
    dom = run("chromium", *flags.split(), profile, page, cwd=folder).decode()
    assert dom.count("<section") == 251
    assert dom.count("(refuted)") == 250
    assert all(part in dom for part in ("<mfrac>", "<polyline", "&lt;script&gt;alert(1)"))
    assert "<script>" in HOSTILE
    assert "<script" not in re.sub(r'="[^"]*"', "", dom)  # an attribute's value is text, and may show a `<`


def test_the_latex_compiles(folder):
    (folder / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{amsmath,array,booktabs,longtable}"
        r"\begin{document}\input{results}\input{witnesses}\end{document}"
    )
    assert b"Output written" in run("pdflatex", "-halt-on-error", "paper.tex", cwd=folder)
    assert r"\begin{bmatrix} 1 \cdot 10^{-9} & 2 \\ 1.000001" in (folder / "witnesses.tex").read_text()


def test_text_stays_text(folder):
    assert "<script" not in (folder / "index.html").read_text(encoding="utf-8")
    rows = list(csv.DictReader((folder / "results.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[0]["id"] == rows[0]["title"] == "'" + HOSTILE
    assert "&lt;script&gt;" in Results([lq.Result(HOSTILE, "claim", "refuted", "refuted")])._repr_html_()


@pytest.mark.parametrize("latex", [r"\text{<script>}", r"\href{javascript:x}{y}", r"\text{&lt;script&gt;}"])
def test_latex_cannot_inject(latex):
    assert not any(part in typeset(latex) for part in ("<script", "href="))


@pytest.mark.parametrize("latex", [r"\frac{a}", r"\left( x", r"\nosuch x"])
def test_bad_latex_shows_as_text(latex):
    assert typeset(latex) == f"<pre>{latex}</pre>"


def test_an_unwritable_folder_is_refused(cli, folder):
    refused = cli("report", "saved.json", "--out", "saved.json/report")
    assert refused.status == 2
    assert "Cannot write" in refused.err
