"""LaTeX as MathML that can hold nothing but mathematics."""

import html
from xml.etree.ElementTree import Element

from markupsafe import Markup

_TAGS = {
    "math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "msub", "msup", "msubsup", "mfrac", "msqrt", "mroot",
    "mover", "munder", "munderover", "mtable", "mtr", "mtd", "mstyle", "mpadded", "mphantom",
}  # fmt: skip
_ATTRIBUTES = {
    "display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent", "width", "linethickness",
    "minsize", "maxsize", "lspace", "rspace", "movablelimits",
}  # fmt: skip
_ARGUMENTS = {"mfrac": 2, "msub": 2, "msup": 2, "msubsup": 3}


def _written(element: Element) -> str:
    """Serialise from a list of what is allowed: the converter passes links, styles and raw text through."""
    words = html.unescape(element.text or "")
    if (words[:1] == "\\" and words[1:].isalpha()) or len(element) < _ARGUMENTS.get(element.tag, 0):
        raise ValueError("An unknown command, or a missing argument.")
    tag = element.tag if element.tag in _TAGS else "mrow"
    kept = {name: value for name, value in element.items() if name in _ATTRIBUTES}
    if words in ("‖", "|", "(", ")") and tag in ("mi", "mo"):  # as in TeX, only \left and \right stretch
        kept = {"stretchy": "false", "lspace": "0", "rspace": "0"} | kept
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in kept.items())
    return f"<{tag}{attributes}>{html.escape(words)}{''.join(map(_written, element))}</{tag}>"


def typeset(latex: str) -> Markup:
    """MathML, or the source as text if it cannot be converted."""
    from latex2mathml.converter import convert_to_element

    try:
        return Markup(_written(convert_to_element(latex, display="block")))
    except Exception:  # the converter's errors share no base class
        return Markup("<pre>{}</pre>").format(latex)
