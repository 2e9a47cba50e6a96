"""Collect claims as pytest tests. Every pytest run loads this, so it imports nothing until it meets one."""

import sys
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lqrcheck")
    budgets = ("quick", "default", "thorough")
    group.addoption("--lqrcheck-budget", choices=budgets, help="how hard to try to break each claim")
    group.addoption("--lqrcheck-seed", type=int, default=0, help="the seed of the search and the trials")
    group.addoption("--lqrcheck-fresh", action="store_true", help="ignore stored witnesses")
    parser.addini("lqrcheck_budget", "the budget when --lqrcheck-budget is not given", default="default")


def pytest_pycollect_makeitem(
    collector: pytest.Collector, name: str, obj: object
) -> list[pytest.Item] | None:
    if not (module := sys.modules.get("lqrcheck.claims.claim")):
        return None
    items = obj if type(obj) in (list, tuple) else [obj]
    claims = [item for item in items if isinstance(item, module.Claim)]  # type: ignore[attr-defined]
    return [ClaimItem.from_parent(collector, name=claim.id, claim=claim) for claim in claims] or None


class ClaimItem(pytest.Item):
    def __init__(self, *, claim: Any, **node: Any) -> None:
        super().__init__(**node)
        self.claim = claim

    def runtest(self) -> None:
        from .engine.budgets import Settings, budget_named
        from .report.text import details
        from .runtime import witnesses
        from .runtime.runner import drive, plan

        option = self.config.option
        budget = budget_named(option.lqrcheck_budget or self.config.getini("lqrcheck_budget"))
        settings = Settings(budget, option.lqrcheck_seed, option.lqrcheck_fresh, witnesses.FOLDER)
        [(_, result)] = drive([plan(self.claim, settings)])
        witnesses.save(self.claim, result, settings)
        self.user_properties += [("verdict", result.verdict), ("tightness", result.tightness)]
        if result.reason == "underpowered" and budget.name == "quick":
            pytest.skip(f"{result.id} is underpowered at the quick budget")
        if not result.ok:
            lines = [*details(result), f"  expected {result.expected}; to repeat: {result.command}"]
            pytest.fail("\n".join(lines), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        file, line = self.claim.location
        return Path(file), line - 1, self.claim.id
