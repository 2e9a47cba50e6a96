"""Every refusal that lqrcheck makes."""


class LqrcheckError(Exception):
    """The base of every refusal. The message names the cause."""


class InputError(LqrcheckError, ValueError):
    """An argument or a file is malformed, or lies past a stated limit."""


class NoSolutionError(LqrcheckError, ArithmeticError):
    """The problem has no answer: an unstable loop, an unstabilisable pair, an infeasible program."""


class NumericalError(LqrcheckError, ArithmeticError):
    """An answer may exist, but it could not be computed to the promised accuracy."""


class UndecidedError(NumericalError):
    """Balls are too wide to decide a comparison. More precision may settle it."""


class AsymmetryError(InputError, NumericalError):
    """A matrix is far from symmetric: by mistake, or because cancellation has left only round-off."""


class NotBallSafeError(LqrcheckError, TypeError):
    """A ball was about to be rounded to a float, which would void its guarantee."""
