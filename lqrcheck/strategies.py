"""The families as Hypothesis strategies, for your own `@given` tests."""

from types import SimpleNamespace
from typing import Any

from hypothesis import strategies as st

from . import families
from .families._hypothesis import built

__all__ = ["instances", "lqr"]


def instances(family: families.Family, *names: str) -> st.SearchStrategy[SimpleNamespace]:
    """Instances that meet the family's standing hypotheses, with `names` (default: all) as attributes."""
    wanted = family.closure(names or [name for name in family.inputs if name[0] != "_"])

    def admitted(values: dict[str, Any]) -> bool:
        try:
            return all(holds for _, holds in family.standing(values))
        except ArithmeticError:
            return False

    drawn = built(family, wanted, {}).map(lambda instance: instance[0])
    return drawn.filter(admitted).map(lambda values: SimpleNamespace(**values))


def lqr(*names: str, **options: Any) -> st.SearchStrategy[SimpleNamespace]:
    """Short for `instances(lq.families.lqr(**options), *names)`."""
    return instances(families.lqr(**options), *names)
