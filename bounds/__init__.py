"""Tu, *Sample Complexity Bounds for the Linear Quadratic Regulator* (2019), as claims."""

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

_PREFACE = """
These statements of Stephen Tu, *Sample Complexity Bounds for the Linear Quadratic Regulator* (UC Berkeley,
2019), fail when they are coded as printed. Most are slips with a short repair, and each repair is a claim
that the catalogue supports. The catalogue was written from a machine transcription of the thesis, so a fault
here may be the transcription's: compare with the published text before you cite one.
"""


def _figures() -> dict[str, lq.Figure]:
    from .figures import gap, model_based, model_free

    return {
        "7.1": model_based.COMPARISON,
        "7.2": model_based.LENGTHS,
        "7.3": model_based.FIXED_GAMMA,
        "7.4": model_free.MODEL_FREE,
        "gap": gap.GAP,
    }


THESIS = lq.Paper("thesis", "Tu (2019)", preface=_PREFACE, examples=EXAMPLES, figures=_figures)
