import numpy as np
import pytest

import lqrcheck as lq
from lqrcheck.linalg import dlyap, norm, spectral_radius


def two_errors(N, trials, rng):
    lq.assume(N >= 50, "burn-in")
    error = abs(rng.standard_normal(trials)) / N**0.5
    return [lq.le(error / 2, 1.5 / N**0.5), lq.le(error, 3 / N**0.5)]


@pytest.fixture
def sample_mean():
    return lq.whp(lq.Family(N=(10, 1000)), delta=0.05, id=r"=$\bad{$<script>")(two_errors)


@lq.claim(lq.families.lqr())
def gramian(A, B, K):
    return lq.le(1, norm(dlyap(A + B @ K, np.eye(len(A)))))


def test_exponents_and_inversion_match_the_normal_law(sample_mean, tmp_path):
    found = lq.sweep(sample_mean, "size", [10, 100, 10_000], target_error=0.07, trials=4000)
    assert (found.exponent, found.stated) == pytest.approx((-0.5, -0.5), abs=0.03)
    assert [p.bound for p in found.points] == pytest.approx([3 / 10**0.5, 0.3, 0.03])
    assert found.inversion.theorem == 1837  # (3/0.07)², from the larger of the two bounds
    assert found.inversion.simulation == pytest.approx((1.96 / 0.07) ** 2, rel=0.15)
    assert "<script>" not in found._repr_html_() + found.points[0]._repr_html_()
    pdf, _, table = lq.write_sweep(found, tmp_path / "mean")
    assert pdf.read_bytes().startswith(b"%PDF")
    assert table.read_text().count("fails: burn-in") == 1


def test_the_theorem_asks_for_its_burn_in(sample_mean):
    assert lq.sweep(sample_mean, "N", [100], target_error=1).inversion.theorem == 50


def test_a_limit_is_inverted_and_a_rate_is_not():
    def risk(size, trials, rng):
        return lq.le(4 * rng.standard_normal(trials) ** 2, 5)

    limit = lq.limit(lq.families.fixed(), sizes=[10, 100])(risk)
    found = lq.sweep(limit, "size", [10], target_error=0.01, trials=4000).inversion
    assert (found.theorem, found.simulation) == (500, pytest.approx(400, rel=0.15))
    rate = lq.rate(lq.families.fixed(), along={"size": [1, 2, 4, 8, 16]})(
        lambda size: lq.le(2 / size, 1 / size)
    )
    found = lq.sweep(rate, "size", [10], target_error=0.01).inversion
    assert (found.theorem, found.simulation) == (None, pytest.approx(200, rel=0.04))


@pytest.mark.parametrize("system", [None, "7.1.1"])
def test_margin_sets_the_spectral_radius(system):
    found = lq.sweep(gramian, "margin", [0.001, 0.1], system=system)
    loops = [p.instance["A"] + p.instance["B"] @ p.instance["K"] for p in found.points]
    assert [spectral_radius(L) for L in loops] == pytest.approx([0.999, 0.9])


def test_dimension_rebuilds_the_matrices():
    assert [len(p.instance["A"]) for p in lq.sweep(gramian, "n", [2, 5]).points] == [2, 5]


@pytest.mark.parametrize(
    ("over", "cause"),
    [("N=1:9:9999", "Cannot read"), ("x=1", "can vary"), ("n=2", "is given"), ("margin=2", "between 0")],
)
def test_refusals(cli, over, cause):
    run = cli("sweep", "prop-3.1.1", "--system", "7.1.1", "--over", over)
    assert run.status == 2
    assert cause in run.err


def test_the_command_writes_its_files(cli, tmp_path):
    words = "sweep thm-5.1.1/corrected --over sigma_w=1:4:3 --jobs 1 --out figures/ --json out.json"
    run = cli(*words.split())
    assert run.status == 0
    assert run.results[0]["values"] == pytest.approx([1, 2, 4])
    assert run.results[0]["exponent"] == pytest.approx(2, abs=0.01)
    assert {path.suffix for path in (tmp_path / "figures").iterdir()} == {".pdf", ".png", ".csv"}
