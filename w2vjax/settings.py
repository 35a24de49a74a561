"""Frozen dataclasses whose fields carry their own help and limits, for the library and flags."""

import dataclasses
import math
import numbers
import types
import typing
from typing import Any, Literal

from w2vjax.errors import InputError


class Default(int):
    """A default that can be told from the same number given by the user."""


def setting(
    default: Any,
    help: str,
    *,
    minimum: float | None = None,
    above: float | None = None,
    maximum: float | None = None,
) -> Any:
    """Declares a field of a `Settings` class. `above` is an exclusive lower limit."""
    metadata = {"help": help, "minimum": minimum, "above": above, "maximum": maximum}
    return dataclasses.field(default=default, metadata=metadata)


def allowed_types(field: dataclasses.Field[Any]) -> tuple[Any, ...]:
    """The members of a field's union annotation, or the annotation alone."""
    is_union = typing.get_origin(field.type) in (typing.Union, types.UnionType)
    return typing.get_args(field.type) if is_union else (field.type,)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks the type and limits of every field declared with `setting`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.metadata:
                object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        for field in dataclasses.fields(self):
            if field.name in self.unused() and getattr(self, field.name) != field.default:
                raise InputError(f"{field.name} has no effect {self.unused()[field.name]}.")

    def unused(self) -> dict[str, str]:
        """The settings that the others make pointless, each with the condition that does so."""
        return {}


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """Returns the value, with NumPy's numbers turned into Python's so that JSON can hold them."""
    if isinstance(value, Default):
        return value
    expected: list[str] = []
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    for kind in allowed_types(field):
        origin = typing.get_origin(kind) or kind
        if origin is Literal:
            if isinstance(value, str) and value in typing.get_args(kind):
                return value
            expected += map(repr, typing.get_args(kind))
        elif kind is int:
            if is_number and isinstance(value, numbers.Integral):
                return _within_limits(field, int(value))
            expected.append("a whole number")
        elif kind is float:
            if is_number and math.isfinite(value):
                return _within_limits(field, float(value))
            expected.append("a finite number")
        elif isinstance(value, origin):
            return value
        elif kind is not types.NoneType:
            expected.append(f"a {origin.__name__}")
    raise InputError(f"{field.name} must be {' or '.join(expected)}, not {value!r}.")


def _within_limits(field: dataclasses.Field[Any], value: float) -> float:
    minimum, above, maximum = (field.metadata[key] for key in ("minimum", "above", "maximum"))
    if minimum is not None and value < minimum:
        raise InputError(f"{field.name} must be at least {minimum:,}, not {value}.")
    if above is not None and value <= above:
        raise InputError(f"{field.name} must be above {above:,}, not {value}.")
    if maximum is not None and value > maximum:
        raise InputError(f"{field.name} must be at most {maximum:,}, not {value}.")
    return value
