"""The rules of the layout that import-linter cannot state."""

import ast
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import lqrcheck as lq

ROOT = Path(__file__).parents[1]
LIBRARY, CATALOGUE = (sorted((ROOT / folder).rglob("*.py")) for folder in ("lqrcheck", "bounds"))
MANUAL = "\n".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
#: Every identifier that the manual sets as code.
DOCUMENTED = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`\n]+`", MANUAL, re.DOTALL))))


def test_no_folder_holds_more_than_14_modules():
    modules = [*LIBRARY, *CATALOGUE, *(ROOT / "tests").rglob("*.py")]
    assert max(Counter(path.parent for path in modules).values()) <= 14


def test_every_package_is_installed():
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in (*LIBRARY, *CATALOGUE)}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert set(listed) == {re.sub("^bounds", "lqrcheck.bounds", folder) for folder in folders}


def test_the_library_names_no_paper():
    citation = re.compile(
        r"\b(thesis|Tu|(Theorem|Lemma|Algorithm|Section|[Cc]hapter|Figure) \d)\b|\d\.\d\.\d"
    )
    assert not [
        (path.name, found[0]) for path in LIBRARY if (found := citation.search(path.read_text("utf-8")))
    ]


def library_names(path):
    """The names that a module takes from lqrcheck, and the attributes that it reads of its types."""
    types = (lq.Claim, lq.Draw, lq.Family, lq.Input, lq.Paper, lq.Formula)
    attributes = {name for kind in types for name in dir(kind) if name[:2] != "__"} | {
        "inputs",
        "make",
        "holds",
    }
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("lqrcheck"):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute):
            if re.fullmatch(r"(lq|linalg|algorithms|systems)(\.\w+)+", ast.unparse(node)):
                yield node.attr
            elif node.attr in attributes:
                yield node.attr if node.attr not in ("inputs", "make", "holds") else f".{node.attr}"


@pytest.mark.parametrize("path", CATALOGUE, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_catalogue_uses_only_documented_names(path):
    assert set(library_names(path)) <= DOCUMENTED


def test_the_manual_lists_every_public_name():
    public = [*lq.__all__, *lq.families.__all__, *lq.inputs.__all__, *lq.systems.__all__]
    assert set(public) - DOCUMENTED == set()
