"""Tu, *Sample Complexity Bounds for the Linear Quadratic Regulator* (2019), as claims."""

from importlib.resources import files

import numpy as np

import lqrcheck as lq

_CHAIN = 0.01 * (np.eye(3, k=1) + np.eye(3, k=-1))

#: The two example systems of chapter 7, by equation number.
EXAMPLES: dict[str, dict[str, np.ndarray]] = {
    "7.1.1": {"A": 1.01 * np.eye(3) + _CHAIN, "B": np.eye(3), "S": 1e-3 * np.eye(3), "R": np.eye(3)},
    "7.2.1": {
        "A": 0.95 * np.eye(3) + _CHAIN,
        "B": np.array([[1, 0.1], [0, 0.1], [0, 0.1]]),
        "S": np.eye(3),
        "R": np.eye(2),
    },
}

# The Markdown that opens and closes the errata page, with a rule between the two.
_PREFACE, _REMARKS = files(__name__).joinpath("errata.md").read_text(encoding="utf-8").split("\n---\n")


def _figures() -> dict[str, lq.Figure]:
    from .figures import gap, model_based, model_free

    return {
        "7.1": model_based.COMPARISON,
        "7.2": model_based.LENGTHS,
        "7.3": model_based.FIXED_GAMMA,
        "7.4": model_free.MODEL_FREE,
        "gap": gap.GAP,
    }


THESIS = lq.Paper("thesis", "Tu (2019)", _PREFACE, examples=EXAMPLES, figures=_figures, remarks=_REMARKS)
