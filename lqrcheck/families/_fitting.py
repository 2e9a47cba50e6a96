"""Matching the values that a user gives to a family's inputs, and refusing those that cannot be meant."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, NumericalError
from ..linalg import MAX_DIMENSION, is_stable, lambda_min
from ._family import Family, Values
from ._systems import stabilisable

_ROUND_OFF = 1e-9
_PLANT = {
    "A": ("n", "n"),
    "B": ("n", "d"),
    "S": ("n", "n"),
    "R": ("d", "d"),
    "K": ("d", "n"),
    "K_play": ("d", "n"),
}


def input_named(key: str, family: Family) -> str | None:
    """The input that `key` stands for: itself, in lower case, without its underscore, or Q for S."""
    if key in family.inputs:
        return key
    # A lone capital is another symbol, such as the feedthrough D beside the dimension d.
    plain = key.replace("_", "").lower() if len(key) > 1 else key
    names = [name for name in family.inputs if name[0] != "_" and name.replace("_", "").lower() == plain]
    return names[0] if names else "S" if key in ("Q", "q") and "S" in family.inputs else None


def _numeric(name: str, value: Any) -> Any:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(
            f"{name} has rows of different lengths: give every row the same number of entries."
        ) from None
    if array.dtype.kind == "c":
        if array.imag.any():
            raise InputError(f"{name} has complex entries: give a real realisation.")
        array = array.real
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold only real numbers: remove any text, null, complex or nested entry."
        )
    if not np.isfinite(array).all():
        raise InputError(f"{name} has NaN or infinite entries: replace them with numbers.")
    return array.astype(float) if array.ndim else array.item() + 0


def _cost(name: str, M: np.ndarray, precision: float) -> np.ndarray:
    slack = precision * abs(M).max()
    if abs(M - M.T).max() > slack:
        raise InputError(f"The cost {name} is not symmetric: replace it with ({name} + {name}ᵀ)/2.")
    M = (M + M.T) / 2
    if (least := lambda_min(M)) < -slack:
        raise InputError(
            f"The cost {name} is not positive semidefinite: raise its eigenvalue {least:.3g} to 0 or more."
        )
    return M


def _check_plant(values: Values, keys: dict[str, str], raw: Mapping[str, Any]) -> None:
    if (size := max(values.get("n", 0), values.get("d", 0))) > MAX_DIMENSION:
        raise InputError(
            f"A and B have dimension {size}, and the limit is {MAX_DIMENSION}: reduce the model."
        )
    for name in sorted(values.keys() & {"S", "R"}):
        single = np.asarray(raw[keys[name]]).dtype == np.float32
        values[name] = _cost(keys[name], values[name], 1e-5 if single else _ROUND_OFF)
    if not values.keys() >= {"A", "B"}:
        return
    A, B = values["A"], values["B"]
    try:
        if not stabilisable(B, A):
            raise InputError(
                "(A, B) is not stabilisable: give B an input that reaches every unstable mode of A."
            )
        for name in sorted(values.keys() & {"K", "K_play"}):
            if not is_stable(A + B @ values[name]) and is_stable(A - B @ values[name]):
                raise InputError(
                    f"{name} stabilises only with the opposite sign: lqrcheck uses u = +Kx, so give -{name}."
                )
    except NumericalError:
        pass  # too close to call here, so the claim's own hypotheses decide


def about_plant(family: Family) -> bool:
    """Whether A and B are a plant. In a family with nothing of a control problem, they are any matrices."""
    return family.inputs.keys() >= {"A", "B"} and bool(family.inputs.keys() & {"S", "R", "K", "sigma_w"})


def fit(given: Mapping[str, Any], family: Family) -> Values:
    """The values in `given` that `family` has inputs for, checked and in its shapes. Others are ignored."""
    keys: dict[str, str] = {}
    for key in given:
        feedthrough = key == "d" and ("c" in given or np.size(np.array(given[key], dtype=object)) > 1)
        name = None if feedthrough else input_named(key, family)
        if name and keys.setdefault(name, key) != key:
            raise InputError(f"Both {keys[name]} and {key} are given, and both mean {name}: keep one.")
    text = {name for name in keys if isinstance(family.inputs[name].default, str)}
    values = {name: given[key] if name in text else _numeric(key, given[key]) for name, key in keys.items()}
    if not about_plant(family):
        return family.accept(values)
    shaped = {
        name: replace(spec, shape=_PLANT[name])
        for name, spec in family.inputs.items()
        if name in _PLANT and spec.shape is None
    }
    try:
        values = family.extend(**shaped).accept(values)
    except InputError as error:  # name the matrix as the user did
        name, _, fault = str(error).partition(" ")
        raise InputError(f"{keys.get(name, name)} {fault}") from None
    _check_plant(values, keys, given)
    return {name: value for name, value in values.items() if name in family.inputs}
