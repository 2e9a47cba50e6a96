"""A plant: its matrices and its timebase, checked once."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from ..errors import InputError, NoSolutionError
from ..linalg import is_stable, lqr_gain, midpoint, norm, solve
from ..linalg.arguments import matrices, require_shape

Timebase = Literal["discrete", "continuous"]


def check_timebase(timebase: str) -> None:
    if timebase not in get_args(Timebase):
        raise InputError(f"The timebase must be {' or '.join(get_args(Timebase))}, not {timebase!r}.")


def stabilisable(A: np.ndarray, B: np.ndarray) -> bool:
    """Whether some gain stabilises x⁺ = Ax + Bu."""
    if is_stable(A):
        return True
    try:
        size = 2.0 ** np.frexp(abs(midpoint(B)).max())[1]  # a power of two is exact in balls
        lqr_gain(A, B / size, np.eye(len(A)), np.eye(B.shape[1]))
    except NoSolutionError:
        return False
    return True


@dataclass(frozen=True, eq=False)
class Plant:
    """x⁺ = Ax + Bu, or in continuous time ẋ = Ax + Bu, with the output y = Cx if there is a C."""

    A: Any
    B: Any
    C: Any = None
    timebase: Timebase = "discrete"

    def __post_init__(self) -> None:
        check_timebase(self.timebase)
        given = {name: value for name in "ABC" if (value := getattr(self, name)) is not None or name != "C"}
        for name, matrix in zip(given, matrices(**given), strict=True):
            if not np.isfinite(midpoint(matrix)).all():
                raise InputError(f"{name} has NaN or infinite entries: replace them with numbers.")
            object.__setattr__(self, name, matrix)
        n = len(self.A)
        require_shape(self.A, "A", (n, n), "to be square")
        require_shape(self.B, "B", (n, self.B.shape[1]), "to match A")
        if self.C is not None:
            require_shape(self.C, "C", (len(self.C), n), "to match A")

    @property
    def stabilisable(self) -> bool:
        """Whether some gain stabilises it."""
        return stabilisable(*self._in_discrete_time(self.A))

    def stabilised_by(self, K: np.ndarray) -> bool:
        """Whether u = +Kx makes it stable, in its own timebase."""
        return is_stable(self._in_discrete_time(self.A + self.B @ K)[0])

    def _in_discrete_time(self, A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A pair with the stable and reachable modes of (A, B): in continuous time, its Cayley transform."""
        if self.timebase == "discrete":
            return A, self.B
        shift = 2.0 ** np.frexp(2 * norm(midpoint(A)))[1] * np.eye(len(A))  # beyond every eigenvalue
        return solve(shift - A, shift + A), solve(shift - A, self.B)
