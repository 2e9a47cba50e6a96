"""Formulas, repairs and experiments: each thing is written once."""

from functools import partial

import pytest
import sympy

import lqrcheck as lq

x, m = sympy.symbols("x m", positive=True)
PRINTED, REPAIRED = (lq.Formula(k * m, {"m": r"\|M\|"}) for k in (2, 3))
RANGE = lq.Family(x=lq.inputs.scalar(0, 3), y=lq.inputs.scalar(1, 2))
PAPER = lq.Paper("doe", "Doe (2020)")


def printed_claim():
    @lq.claim(
        RANGE,
        id=PAPER.statement("thm-1/a"),
        latex=[r"x^2 \leq", PRINTED],
        reading="As is.",
        uses=["lem-0"],
        erratum=lq.Erratum("wrong constant", "It needs 3.", "thm-1/a-corrected"),
        witness={"x": 3},
        effort=0.5,
    )
    def square(x):
        """The printed bound."""
        return lq.le(x**2, PRINTED(m=x))

    return square


def check(claim):
    [result] = lq.check(claim, budget="quick")
    return result


def test_the_latex_follows_the_formula(monkeypatch):
    claim = printed_claim()
    assert check(claim).latex == r"x^2 \leq 2 \|M\|"
    monkeypatch.setattr(PRINTED, "expr", sympy.sqrt(m))
    assert claim.latex == r"x^2 \leq \sqrt{\|M\|}"


def test_a_claim_with_no_latex_shows_the_formula_of_its_bound_and_not_of_its_hypothesis():
    @lq.claim(RANGE)
    def square(x):
        lq.assume(lq.le(x, PRINTED(m=1)), "small")
        return lq.le(x**2, REPAIRED(m=x))

    assert check(square).latex == r"\mathrm{measured} \leq 3 \|M\|"


def test_an_amendment_replaces_a_formula_in_the_bound_and_in_the_latex():
    printed = printed_claim()

    @printed.amended(replacing={PRINTED: REPAIRED})
    def repaired():
        """The repaired bound."""

    result = check(repaired)
    assert (result.id, result.repairs, result.verdict) == ("thm-1/a-corrected", "thm-1/a", "supported")
    assert result.tightness == pytest.approx(1)
    assert (result.latex, result.statement) == (r"x^2 \leq 3 \|M\|", "The repaired bound.")
    assert (result.source, result.reading) == ("Doe (2020), Theorem 1, corrected", "As is.")
    assert (result.uses, result.erratum, repaired.witnesses, repaired.effort) == ([], None, [], 0.5)
    assert check(printed).verdict == "refuted"


def test_an_amendment_adds_a_hypothesis_on_inputs_of_its_own():
    @printed_claim().amended()
    def repaired(x, y):
        lq.assume(lq.le(x, y), "x ≤ y")

    result = check(repaired)
    assert (result.verdict, list(result.hypotheses), set(result.worst)) == (
        "supported",
        ["x ≤ y"],
        {"x", "y"},
    )


def test_an_amendment_cannot_drop_a_conclusion_unseen():
    result = check(printed_claim().amended()(lambda x: lq.le(x, 9)))
    assert result.reason == "error"
    assert "restated" in result.message


def test_a_continuation_keeps_the_hypotheses_and_not_the_conclusion(cli, tmp_path):
    (tmp_path / "steps.py").write_text(
        "import lqrcheck as lq\n"
        "@lq.claim(lq.Family(x=lq.inputs.scalar(0, 3), G=lambda x: lq.systems.Transfer.constant(x)))\n"
        "def false(x):\n    lq.assume(lq.le(x, 1), 'small')\n    return lq.le(x, 0.1)\n"
        "@false.continued(id='step')\ndef step(G):\n    return lq.le(G.hinf(), 2)\n"
    )
    [result] = cli("check", "steps.py::step", "--budget", "quick", "--jobs", 1, "--json", "out.json").results
    assert (result["verdict"], list(result["worst"])) == ("supported", ["x"])
    assert result["tightness"] == pytest.approx(0.5, rel=0.01)
    assert cli("eval", "steps.py::step", "--set", "x=1", "--json", "out.json").results[0]["instance"] == {
        "x": 1
    }


def test_a_restatement_with_an_id_is_a_sibling():
    sibling = printed_claim().restated(id=PAPER.step("thm-1/step"), latex="y")(lambda y: lq.le(y, 2))
    assert (sibling.role, sibling.repairs, sibling.source) == ("step", "", "Doe (2020), proof of Theorem 1")
    assert (check(sibling).verdict, sibling.latex) == ("supported", "y")
    with pytest.raises(lq.LqrcheckError, match="give the new claim an `id`"):
        sibling.restated()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"sizes": [1, 2]}, "4× apart"), ({"along": {}}, "no option 'along'"), ({"effort": 0}, "positive")],
)
def test_a_changed_option_is_checked_like_a_given_one(changes, cause):
    with pytest.raises(lq.LqrcheckError, match=cause):
        lq.limit(RANGE, sizes=[1, 4])(lambda size: lq.eq(1, 1)).but(**changes)


def test_a_formula_takes_symbols_in_place_of_some_of_its_own():
    assert lq.Formula(m * x).at(m=x + 1, unused=0) == (x + 1) * x


def test_claims_about_one_experiment_share_its_trials():
    calls = []

    def scaled(scale, trials, rng):
        calls.append(trials)
        return scale * rng.random(trials)

    def tails(*measures):
        calls.clear()
        one = lq.families.fixed()
        claims = [lq.whp(one, delta=0.1, measure=m)(lambda measured: lq.le(measured, 5)) for m in measures]
        return [result.verdict for result in lq.check(*claims)], sum(calls)

    unit = partial(scaled, 1)
    _, alone = tails(unit)
    assert tails(lq.Experiment(unit, "unit"), lq.Experiment(unit, "unit")) == (["supported"] * 2, alone)
    assert tails(unit, partial(scaled, 100))[0] == ["supported", "refuted"]
