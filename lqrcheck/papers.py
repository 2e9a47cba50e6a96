"""Papers: what a catalogue of claims cites, and the example systems and figures that come with it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from .errors import InputError

T = TypeVar("T")
Row = dict[str, Any]
#: A statement, or a part of one, is what its paper asserts. A step belongs to its proof. A companion is
#: anything else that is said about it, such as an exact constant or a scalar case.
Role = Literal["statement", "step", "companion"]

_TITLES = {"thm": "Theorem", "prop": "Proposition", "lem": "Lemma", "cor": "Corollary"}


@dataclass(frozen=True)
class Figure:
    """How to draw one of a paper's figures.

    tasks: `tasks(seed, quick)` lists pairs of a function and its arguments, each of which returns rows.
        A task seeds itself from its arguments, so that it may run anywhere.
    summarise: turns those rows into the plotted ones, if they are single trials.
    draw: turns the plotted rows into a matplotlib figure.
    """

    tasks: Callable[[int, bool], list[tuple[Callable[..., list[Row]], tuple[Any, ...]]]]
    draw: Callable[[list[Row]], Any]
    summarise: Callable[[list[Row]], list[Row]] | None = None


class Reference(NamedTuple):
    """A claim's place in a paper. A decorator takes one as its `id`."""

    paper: "Paper"
    id: str
    role: Role
    source: str


@dataclass(frozen=True, eq=False)
class Paper:
    """A publication whose statements are claims.

    name: the prefix of its ids, as in `name:thm-1`, where another paper has the same id.
    citation: the short form, such as "Doe (2020)", that starts the source of each claim.
    preface: Markdown that opens its errata.
    remarks: Markdown that closes them, for faults in its prose that no numbered statement depends on.
    examples: systems by name, for `--system`.
    figures: a function that returns its figures by name, so that their code loads only when it is needed.
    """

    name: str
    citation: str = ""
    preface: str = ""
    examples: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    figures: Callable[[], Mapping[str, Figure]] = dict
    remarks: str = ""

    def statement(self, id: str, at: str = "") -> Reference:
        """A numbered statement such as `thm-2.1`, or a part such as `thm-2.1/a`. `at` cites another place."""
        return self._reference(id, "statement", at or _title(id))

    def step(self, id: str, at: str = "") -> Reference:
        """A step in the proof of the statement that `id` starts with."""
        return self._reference(id, "step", at or f"proof of {_title(id)}")

    def companion(self, id: str, at: str = "") -> Reference:
        """Something else about the statement that `id` starts with."""
        return self._reference(id, "companion", at or _title(id))

    def _reference(self, id: str, role: Role, place: str) -> Reference:
        return Reference(self, id, role, f"{self.citation or self.name}, {place}")


def _title(id: str) -> str:
    statement = id.partition("/")[0]
    kind, _, number = statement.partition("-")
    return f"{_TITLES[kind]} {number}" if kind in _TITLES else statement


@cache
def installed() -> dict[Paper, ModuleType]:
    """The packages under the entry point `lqrcheck.catalogues`, by paper, with lqrcheck's own first.

    A package that holds no `Paper` gets one that is named after its entry point.
    """
    points = sorted(
        entry_points(group="lqrcheck.catalogues"),
        key=lambda point: (not point.module.startswith("lqrcheck."), point.name),
    )
    found: dict[Paper, ModuleType] = {}
    for point in points:
        package = point.load()
        papers = (value for value in vars(package).values() if isinstance(value, Paper))
        paper = next((paper for paper in papers if paper not in found), Paper(point.name))
        if twin := next((found[other] for other in found if other.name == paper.name), None):
            raise InputError(
                f"{twin.__name__} and {package.__name__} both call their paper {paper.name!r}. Rename one."
            )
        found[paper] = package
    return found


class Shelf(Mapping[str, T], Generic[T]):
    """Named things of all installed papers. A name needs its paper's prefix only where two papers use it."""

    def __init__(self, things_of: Callable[[Paper], Mapping[str, T]]) -> None:
        self._things_of = things_of

    def _owners(self, name: str) -> list[Paper]:
        return [paper for paper in installed() if name in self._things_of(paper)]

    def address(self, paper: Paper, name: str) -> str:
        """The shortest name that stands for this thing alone."""
        return name if len(self._owners(name)) < 2 else f"{paper.name}:{name}"

    def __getitem__(self, address: str) -> T:
        prefix, _, name = address.partition(":")
        if owners := [paper for paper in self._owners(name) if paper.name == prefix]:
            return self._things_of(owners[0])[name]
        if len(owners := self._owners(address)) > 1:
            raise ambiguity(address, owners)
        if not owners:
            raise KeyError(address)
        return self._things_of(owners[0])[address]

    def __iter__(self) -> Iterator[str]:
        return (self.address(paper, name) for paper in installed() for name in self._things_of(paper))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def ambiguity(name: str, papers: list[Paper]) -> InputError:
    choices = " or ".join(f"{paper.name}:{name}" for paper in papers)
    return InputError(f"More than one paper has a {name}. Write {choices}.")


#: The example systems of the installed papers.
EXAMPLES: Shelf[Mapping[str, Any]] = Shelf(lambda paper: paper.examples)
FIGURES: Shelf[Figure] = Shelf(lambda paper: paper.figures())
