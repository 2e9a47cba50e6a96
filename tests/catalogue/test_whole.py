"""The catalogue as a whole: its coverage, its bookkeeping, its guard, and its verdicts at full budget."""

import sys
from pathlib import Path

import pytest
import sympy

import lqrcheck as lq
from lqrcheck.claims.derivations import named, used_by
from lqrcheck.report.errata import errata
from lqrcheck.report.mathml import typeset
from lqrcheck.report.statements import describe
from lqrcheck.runtime.discovery import catalogue
from lqrcheck.studies import baseline

ROOT = Path(__file__).parents[2]
BASELINE = ROOT / "properties" / "baseline.json"
CLAIMS = catalogue()
KNOWN = CLAIMS.values()  # no list, which the plugin would collect as tests
SECTIONS = {"3.1": 4, "3.2": 1, "4.0": 7, "5.1": 6, "5.2": 11, "6.1": 18, "6.2": 21}
HEADLINE = ["prop-3.1.1", "thm-5.1.1", "thm-5.2.8", "thm-6.1.1", *(f"thm-6.2.{k}" for k in range(1, 6))]
FORMULAS = {
    formula: f"{name.removeprefix('lqrcheck.bounds.')}.{key}"
    for name, module in sorted(sys.modules.items(), reverse=True)
    if name.startswith("lqrcheck.bounds.")
    for key, value in vars(module).items()
    for formula in (
        value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else [value]
    )
    if isinstance(formula, lq.Formula)
}


def test_all_68_numbered_statements_are_covered():
    numbers = {id.partition("/")[0].partition("-")[2] for id in CLAIMS}
    assert numbers == {f"{section}.{k + 1}" for section, count in SECTIONS.items() for k in range(count)}
    assert len(numbers) == 68


@pytest.mark.parametrize("claim", CLAIMS.values(), ids=CLAIMS)
def test_a_claim_has_its_source_and_an_erratum_has_its_witness_and_repair(claim):
    assert claim.title
    assert typeset(claim.latex).startswith("<math")
    assert claim.source.startswith("Tu (2019)")
    for id in claim.uses:
        assert named(id, claim, KNOWN), id
    if claim.erratum:
        assert claim.witnesses or claim.single
        assert not CLAIMS[claim.erratum.repair].erratum
    assert bool(claim.repairs) == ("corrected" in claim.id)
    if claim.repairs:
        assert not [used.id for used in used_by(claim, KNOWN) if used.erratum]


def test_show_flags_a_statement_that_rests_on_a_refuted_one():
    assert "cor-6.2.11/d  [REFUTED]" in "\n".join(describe(CLAIMS["thm-6.2.2"], KNOWN))


def test_the_errata_page_is_current():
    page = (ROOT / "docs" / "errata.md").read_text(encoding="utf-8")
    assert page == errata(CLAIMS.values()), "run: lqrcheck errata > docs/errata.md"


@pytest.fixture(scope="module")
def entries():
    return baseline.read(BASELINE)


def test_the_catalogue_matches_its_baseline(entries):
    assert {id: entry["verdict"] for id, entry in entries.items()} == {
        id: c.expected for id, c in CLAIMS.items()
    }
    assert not [id for id, entry in entries.items() if not entry["instances"]]
    assert not {
        id: moved for id, claim in CLAIMS.items() if (moved := baseline.differences(claim, entries[id]))
    }


def mutants(expr):
    """`expr` with one number changed, or one symbol's power raised, in every place where that can be done."""
    if expr.is_number:
        yield expr * sympy.Rational(21, 20)
    elif expr.is_Symbol:
        yield expr**2
    else:
        for i, part in enumerate(expr.args):
            yield from (expr.func(*expr.args[:i], changed, *expr.args[i + 1 :]) for changed in mutants(part))


@pytest.fixture(scope="module")
def traces(entries):
    """Each claim's calls on the instances of its baseline."""
    return {
        claim: [claim.rule.observe(claim, each["values"])[0].trace for each in entries[claim.id]["instances"]]
        for claim in KNOWN
    }


def test_a_bound_that_is_a_formula_is_shown_from_that_formula(traces):
    bounds = {
        claim: {
            f for trace in found for f, value in trace.formulas for link in trace.links if link.bound is value
        }
        for claim, found in traces.items()
    }
    assert sum(map(bool, bounds.values())) > 80
    hidden = [claim.id for claim, formulas in bounds.items() if formulas - set(claim.display)]
    assert hidden == ["thm-6.1.1/scalar-agrees"]  # its closed form fills a page, so it is shown by name


@pytest.mark.slow
@pytest.mark.parametrize("formula", FORMULAS, ids=FORMULAS.values())
def test_the_guard_catches_every_change_to_a_formula(formula, entries, traces, mutate):
    users = [claim for claim, found in traces.items() if any(formula in dict(t.formulas) for t in found)]
    users.sort(key=lambda claim: -claim.effort)  # the cheapest to evaluate first
    original = formula.expr
    for mutant in dict.fromkeys([original * sympy.Rational(21, 20), *mutants(original)]):
        if mutant != original:
            mutate(formula, to=mutant)
            assert any(baseline.differences(claim, entries[claim.id]) for claim in users), mutant


def check_evidence(results):
    assert not {
        result["id"]: result["message"] for result in results if result["verdict"] != result["expected"]
    }
    for result in results:
        claim = CLAIMS[result["id"]]
        if result["verdict"] == "supported" and not claim.single:
            assert result["examples"] >= (4 if claim.random else 50 if claim.min_examples else 200), claim.id
        if result["verdict"] == "refuted":
            assert result["witness"] is not None, claim.id
            assert result["certified"] or claim.kind != "claim", claim.id


@pytest.mark.slow
def test_the_whole_catalogue_at_the_default_budget(cli):
    run = cli("check", "--baseline", BASELINE, "--json", "out.json")
    check_evidence(run.results)
    assert (run.status, run.document["baseline"]) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("statement", HEADLINE)
def test_a_headline_result_on_other_seeds(cli, statement, seed):
    check_evidence(cli("check", statement, "--seed", seed, "--jobs", 1, "--json", "out.json").results)
