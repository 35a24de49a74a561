"""Derives absl flags from `Settings` classes, so that each option is defined once."""

import dataclasses
import typing
from collections.abc import Collection
from typing import Any, Literal

from absl import flags

from w2vjax.settings import Settings, allowed_types

_DEFINERS: dict[type, Any] = {
    bool: flags.DEFINE_bool,
    str: flags.DEFINE_string,
    float: flags.DEFINE_float,
    int: flags.DEFINE_integer,
}


def define_flags(module_name: str, *classes: type[Settings], only: Collection[str] = ()) -> None:
    """Defines a flag for each `setting` of the classes; a shared name is defined once."""
    fields = [field for kind in classes for field in dataclasses.fields(kind) if field.metadata]
    for field in fields:
        if field.name not in flags.FLAGS and (field.name in only or not only):
            _define([other for other in fields if other.name == field.name], module_name)


def given_flags(*classes: type[Settings]) -> dict[str, Any]:
    """The classes' settings that the command line names. The rest keep each class's default."""
    names = [field.name for kind in classes for field in dataclasses.fields(kind) if field.metadata]
    defined = (flags.FLAGS[name] for name in names if name in flags.FLAGS)
    return {flag.name: flag.value for flag in defined if flag.present}


def _define(namesakes: list[dataclasses.Field[Any]], module_name: str) -> None:
    field = namesakes[0]
    kinds = allowed_types(field)
    name, help_text = field.name, field.metadata["help"]
    default: Any = field.default
    if typing.get_origin(kinds[0]) is Literal:
        listed = (typing.get_args(allowed_types(other)[0]) for other in namesakes)
        choices = list(dict.fromkeys(choice for some in listed for choice in some))
        flags.DEFINE_enum(name, default, choices, help_text, module_name=module_name)
    else:
        define = next(definer for kind, definer in _DEFINERS.items() if kind in kinds)
        define(name, default, help_text, module_name=module_name)
