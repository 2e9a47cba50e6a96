"""Results as plain text, for the terminal and for pytest."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..engine.results import Result, plain
from ..engine.summary import Evaluation
from .kinds import look


def number(x: float | None, digits: int = 4) -> str:
    """A number, where None stands for one that is not finite."""
    return "not finite" if x is None else f"{x:.{digits}g}"


def labeller(results: Sequence[Result]) -> Callable[[Result], str]:
    """What names each of `results`: its id, with its paper's prefix if another paper's result has that id."""
    papers = defaultdict(set)
    for result in results:
        papers[result.id].add(result.paper)
    return lambda r: f"{r.paper}:{r.id}" if r.paper and len(papers[r.id]) > 1 else r.id


def verdict(result: Result) -> str:
    if result.reason:
        return f"{result.verdict}: {result.reason}"
    return "refuted (erratum)" if result.ok and result.verdict == "refuted" else result.verdict


def tightness(result: Result) -> str:
    if result.tightness is None:
        return "∞" if result.verdict == "refuted" and look(result.kind).searched else "–"
    text = number(result.tightness, 3 if result.interval else 4)
    if look(result.kind).constant:
        return f"C = {text}"
    if result.interval and None not in result.interval and result.interval[0] < result.interval[1]:
        return f"{text} [{number(result.interval[0], 3)}, {number(result.interval[1], 3)}]"
    return text


def instance(values: Mapping[str, Any], indent: str = "    ") -> list[str]:
    """An instance, a line for each value. A long matrix is left to the JSON."""
    lines = [f"{indent}{name} = {json.dumps(plain(value))}" for name, value in values.items()]
    return [line if len(line) < 600 else line[:200] + " ..." for line in lines]


def _excess(curve: Mapping[str, Any]) -> str:
    """The exponent with which a rate's worst constant ends. A file from an earlier version has none."""
    if "slope_interval" not in curve:
        return ""
    low, high = (number(None if x is None else round(x, 3) + 0.0, 3) for x in curve["slope_interval"])
    return f"; its constant ends with the exponent {low if low == high else f'{low} to {high}'}"


def details(result: Result, label: str = "") -> list[str]:
    """The evidence behind a verdict."""
    lines = [f"{label or result.id}: {verdict(result)}"]
    if result.message:
        lines.append(f"  {result.message}")
    if result.measured is not None or result.bound is not None:
        link = f" ({result.link})" if result.link else ""
        proof = ", certified in ball arithmetic" if result.certified and look(result.kind).searched else ""
        lines.append(f"  measured {number(result.measured, 7)}, bound {number(result.bound, 7)}{link}{proof}")
    if result.by_dimension:
        lines.append(
            "  best ratio: " + ", ".join(f"{k}: {number(v)}" for k, v in result.by_dimension.items())
        )
    if result.hypotheses:
        lines.append(
            "  excluded by: " + ", ".join(f"{name}: {count}" for name, count in result.hypotheses.items())
        )
    lines += [f"  {text}: {count} instances" for text, count in result.notes.items()]
    for curve in result.curves if look(result.kind).constant else ():
        fitted, stated = number(curve["exponent"], 2), number(curve["stated"], 2)
        lines.append(f"  along {curve['name']}: fitted exponent {fitted}, stated {stated}{_excess(curve)}")
    if result.witness is not None:
        title = "witness" if result.verdict == "refuted" else "candidate"
        lines += [f"  {title}:", *instance(result.witness)]
    if result.witness_file:
        lines.append(f"  saved as {result.witness_file}")
    return lines


def evaluation(result: Evaluation) -> list[str]:
    lines = [result.id + (f" at size {result.size}" if result.size else "")]
    for name, holds in result.assumptions.items():
        line = f"  {'holds' if holds else 'FAILS'}  {name}"
        if margin := result.margins.get(name):
            line += (
                f": {margin['left']:.6g} {margin['sign']} {margin['right']:.6g} (ratio {margin['ratio']:.4g})"
            )
        lines.append(line)
    if result.sign:
        spread = ""
        if result.interval and result.trials > 1:
            spread = (
                f"  (99%: {result.interval[0]:.6g} to {result.interval[1]:.6g}, from {result.trials} trials)"
            )
        lines += [
            f"  measured   {result.measured:.8g}{spread}",
            f"  bound      {result.bound:.8g}  ({result.sign})",
        ]
        lines.append(
            f"  tightness  {result.tightness:.6g}" + ", certified in ball arithmetic" * result.certified
        )
    if len(result.links) > 1 or any(link["label"] for link in result.links):
        lines += ["  {label}: {measured:.6g} {sign} {bound:.6g}".format(**link) for link in result.links]
    if result.violated:
        lines.append("  VIOLATED: the hypotheses hold and the conclusion does not.")
    elif not all(result.assumptions.values()):
        lines.append("  A hypothesis fails, so the claim says nothing about this instance.")
    return lines + [f"  {result.message}"] * bool(result.message)
