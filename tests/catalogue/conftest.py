import pytest
import sympy


@pytest.fixture
def mutate(monkeypatch):
    """Plant a fault in a formula for one test: multiply it by `times`, or change it `to` an expression.

    The change is made in place, so the families that draw from the formula follow it. Check with one job.
    """

    def change(formula, times=1, *, to=None):
        mutant = sympy.sympify(times * (formula.expr if to is None else to))
        assert mutant != formula.expr
        monkeypatch.setattr(formula, "expr", mutant)

    return change
