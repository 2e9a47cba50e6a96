"""Matching the values that a user gives to a family's inputs, and refusing those that cannot be meant."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, NumericalError
from ..linalg import MAX_DIMENSION
from ..linalg.arguments import COST_PRECISION, cost_matrix
from ..systems import Plant
from ..systems._files import stated_timebases
from ._family import Family
from ._input import Values

#: The relative round-off in a matrix that was saved in single precision.
_SINGLE = 1e-5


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


def _check_timebase(given: Mapping[str, Any], family: Family) -> None:
    """A family that declares nothing may still be about x⁺ = Ax + Bu, so it takes no continuous model."""
    for key, timebase in stated_timebases(given).items():
        if timebase == "discrete" and family.timebase == "continuous":
            raise InputError(f"A and B are a discrete-time model ({key} ≠ 0), and the claim is not.")
        if timebase == "continuous" and family.timebase != "continuous":
            declare = "" if family.timebase else ' Or declare the family with as_plant("continuous").'
            raise InputError(
                f"A and B are a continuous-time model ({key} = 0): discretise it first, with c2d.{declare}"
            )


def _shaped(family: Family) -> Family:
    """`family` with the shapes that its plant implies for inputs that declare none."""
    shapes = {"A": ("n", "n"), "B": ("n", "d")} if family.timebase else {}
    shapes |= zip(family.costs, [("n", "n"), ("d", "d")], strict=False)
    shapes |= {name: ("d", "n") for name, spec in family.inputs.items() if spec.gain}
    return family.extend(
        **{k: replace(family[k], shape=shapes[k]) for k in shapes if family[k].shape is None}
    )


def _check_plant(plant: Plant, gains: Values) -> None:
    try:
        if not plant.stabilisable:
            raise InputError(
                "(A, B) is not stabilisable: give B an input that reaches every unstable mode of A."
            )
        for name, K in gains.items():
            if not plant.stabilised_by(K) and plant.stabilised_by(-K):
                raise InputError(
                    f"{name} stabilises only with the opposite sign: lqrcheck uses u = +Kx, so give -{name}."
                )
    except NumericalError:
        pass  # too close to call here, so the claim's own hypotheses decide


def _keys(given: Mapping[str, Any], family: Family) -> dict[str, str]:
    """For each input that is given, the key that gives it."""
    keys: dict[str, str] = {}
    for key in given:
        feedthrough = key == "d" and ("c" in given or np.size(np.array(given[key], dtype=object)) > 1)
        name = None if feedthrough else input_named(key, family)
        if name and keys.setdefault(name, key) != key:
            raise InputError(f"Both {keys[name]} and {key} are given, and both mean {name}: keep one.")
    return keys


def fit(given: Mapping[str, Any], family: Family) -> Values:
    """The values in `given` that `family` has inputs for, checked and in its shapes. Others are ignored."""
    _check_timebase(given, family)
    keys = _keys(given, family)
    text = {name for name in keys if isinstance(family[name].default, str)}
    values = {name: given[key] if name in text else _numeric(key, given[key]) for name, key in keys.items()}
    try:
        values = _shaped(family).accept(values)
    except InputError as error:  # name the matrix as the user did
        name, _, fault = str(error).partition(" ")
        raise InputError(f"{keys.get(name, name)} {fault}") from None
    if family.timebase and (size := max(values.get("n", 0), values.get("d", 0))) > MAX_DIMENSION:
        raise InputError(
            f"A and B have dimension {size}, and the limit is {MAX_DIMENSION}: reduce the model."
        )
    for name, key in keys.items():
        M, precision = values[name], _SINGLE if np.asarray(given[key]).dtype == np.float32 else COST_PRECISION
        if name in family.costs:
            values[name] = cost_matrix(M, key, precision=precision)
        elif family[name].symmetric and abs(M - M.T).max() <= precision * abs(M).max():
            values[name] = (M + M.T) / 2
    if family.timebase and values.keys() >= {"A", "B"}:
        gains = {name: values[name] for name in sorted(keys) if family[name].gain}
        _check_plant(Plant(values["A"], values["B"], timebase=family.timebase), gains)
    return {name: value for name, value in values.items() if name in family.inputs}
