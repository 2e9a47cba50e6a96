"""Results as LaTeX and CSV, in which a user's text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..engine.results import Result, plain
from ..errors import InputError
from ..files import require_writable
from . import text

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon phi chi psi omega"
)
_SYMBOLS = dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK.split(), strict=True)) | {"ο": "mathit{o}"}
_SYMBOLS |= dict(zip("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(), strict=True))  # noqa: SIM905
_SYMBOLS |= {
    "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "⪯": "preceq", "⪰": "succeq", "≻": "succ", "≺": "prec",
    "∞": "infty", "×": "times", "·": "cdot", "√": "surd", "‖": "|", "∈": "in", "→": "to", "⊗": "otimes",
    "⋆": "star", "±": "pm", "∇": "nabla", "ℓ": "ell", "∑": "sum", "⟨": "langle", "⟩": "rangle",
    "\\": "backslash", "~": "sim", "|": "vert",
}  # fmt: skip
_TEX = {char: f"$\\{name}$" for char, name in _SYMBOLS.items()} | {char: "\\" + char for char in "%&#${}"}
_TEX |= {char: f"{{{char}}}" for char in "[]*-`"}
_TEX |= {"<": "$<$", ">": "$>$", "−": "$-$", "–": "--", "—": "---", "’": "'", "^": r"\^{}"}
_TEX |= {"_": r"\_\allowbreak{}", "/": r"/\allowbreak{}", '"': r"\texttt{\char34}"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0308", "`'^~=\"", strict=True))
#: The most rows or columns that are typeset.
MAX_SHOWN = 10


def prepare(paths: Iterable[Path]) -> None:
    """Make the folders of `paths`, and refuse any that could not be written."""
    for path in paths:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            require_writable(path)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Text that a spreadsheet would run gets an apostrophe. Numbers that are not finite are left empty."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        ["'" + x if isinstance(x, str) and re.match(r"\s*[=+@-]", x) else plain(x) for x in row]
        for row in (header, *rows)
    )
    return buffer.getvalue()


def tex(words: str) -> str:
    """`words` in ASCII that pdflatex prints as they stand. A symbol that it lacks becomes its code point."""
    parts: list[str] = []
    for char in unicodedata.normalize("NFC", " ".join(words.split())):
        simpler = unicodedata.normalize("NFKD", char)
        script = {"<super>": "super", "<sub>": "sub"}.get(unicodedata.decomposition(char).partition(" ")[0])
        if char in _TEX or " " <= char <= "~":
            parts.append(_TEX.get(char, char))
        elif char in _ACCENTS and parts:
            parts[-1] = f"\\{_ACCENTS[char]}{{{parts[-1]}}}"
        elif script:
            parts.append(f"\\text{script}script{{{tex(simpler)}}}")
        elif simpler[-1] in _ACCENTS and len(simpler) > 1:
            parts.append(f"\\{_ACCENTS[simpler[-1]]}{{{tex(simpler[:-1])}}}")
        elif simpler.isascii() and simpler != char:
            parts.append(tex(simpler))
        else:
            parts.append(f"{{[U+{ord(char):04X}]}}")
    return "".join(parts)


def title(result: Result) -> str:
    return result.statement.partition("\n")[0]


def results_csv(results: list[Result]) -> str:
    label = text.labeller(results)
    names = ("kind", "verdict", "expected", "reason", "tightness", "measured", "bound", "certified")
    rows = [
        [label(r), *(getattr(r, name) for name in names), *(r.interval or (None, None)), title(r), r.command]
        for r in results
    ]
    return as_csv(["id", *names, "tightness_low", "tightness_high", "title", "command"], rows)


def results_tex(results: list[Result]) -> str:
    """A booktabs table that breaks across pages."""
    label = text.labeller(results)
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr{share}\linewidth-1.5\tabcolsep}}"
        for share in (0.23, 0.42, 0.16, 0.19)
    )
    rows = [
        " & ".join(map(tex, (label(r), title(r), text.verdict(r), text.tightness(r))))
        + r" \\ \addlinespace[2pt]"
        for r in results
    ]
    head = r"\toprule Claim & Statement & Verdict & Tightness \\ \midrule \endhead \bottomrule \endfoot"
    start = [
        r"% Needs \usepackage{array,booktabs,longtable}.",
        rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}",
    ]
    return "\n".join([*start, head, *rows, r"\end{longtable}", ""])


def _entry(x: Any) -> str:
    """Six digits, or twelve where six would pass 1.000001 off as 1."""
    if not isinstance(x, float | None):
        return str(x)
    short = text.number(x, 6)
    return short if x is None or float(short) != float(text.number(x, 3)) else text.number(x, 12)


def entries(witness: dict[str, Any]) -> dict[str, list[list[str]]]:
    """Each value of a witness as rows of text. A number is a single entry."""
    found = {}
    for name, value in witness.items():
        array = np.array(value, dtype=object)
        if name == "derived" and isinstance(value, dict):
            continue
        if array.ndim > 2 or max(array.shape, default=1) > MAX_SHOWN or not array.size:
            found[name] = [[" × ".join(map(str, array.shape)) + " array: see the results file"]]
        else:
            rows = array.reshape(len(array) if array.ndim else 1, -1)
            found[name] = [[_entry(x) for x in r] for r in rows]
    return found


def _tex_entry(entry: str) -> str:
    if number := re.fullmatch(r"(-?[\d.]+)(?:e([+-]\d+))?", entry):
        return number[1] + (rf" \cdot 10^{{{int(number[2])}}}" if number[2] else "")
    return rf"\mbox{{{tex(entry)}}}"


def witnesses_tex(results: list[Result]) -> str:
    """The witness of each refutation, with matrices as `bmatrix`."""
    lines = [r"% Needs \usepackage{amsmath}. Entries are rounded; the results file has them in full."]
    label = text.labeller(results)
    for result in results:
        if result.verdict == "refuted" and result.witness:
            values = []
            for name, rows in entries(result.witness).items():
                body = r" \\ ".join(" & ".join(map(_tex_entry, row)) for row in rows)
                body = rf"\begin{{bmatrix}} {body} \end{{bmatrix}}" if len(rows) * len(rows[0]) > 1 else body
                values.append(rf"\mbox{{$\textit{{{tex(name)}}} = {body}$}}")
            lines += ["", rf"\begin{{flushleft}}\lineskip=4pt \textbf{{{tex(label(result))}}}\\*"]
            lines += [",\\quad\n".join(values), r"\end{flushleft}"]
    return "\n".join(lines) + "\n"
