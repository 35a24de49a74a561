"""A hash of the code that a user's own model runs, so that an edited loss is another run.

It follows the model's classes to the functions, closures, constants and settings that they name,
and stops at installed libraries. Comments, docstrings and line numbers make no difference.
"""

import bisect
import dataclasses
import dis
import numbers
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import xxhash

from w2vjax.storage.arrays import checksum

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# Attributes under which wrappers keep their functions: jit and its kin, methods and properties.
_WRAPPED = ("__wrapped__", "__func__", "fget", "func", "args", "keywords", "fwd", "bwd", "jvp")
_MAX_DEPTH = 100
_EMPTY = types.CellType()


def code_fingerprint(model: object) -> str | None:
    """None for the built-in models, whose runs go on from one release to the next."""
    classes = [kind for kind in type(model).__mro__ if _package(kind.__module__) != "w2vjax"]
    packages = {_package(kind.__module__) for kind in classes} - set(sys.stdlib_module_names)
    if not packages:
        return None
    return _digest(type(model), packages)


def optimizer_fingerprint(optimizer: object) -> str | None:
    """An optimiser's settings lie in the closures of optax's functions, so those are followed."""
    return None if optimizer is None else _digest(optimizer, {"optax"})


def _digest(value: object, packages: set[str]) -> str:
    digest = xxhash.xxh3_128()
    for part in _Walk(packages).parts(value, frozenset()):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()


def _package(module: str) -> str:
    return module.partition(".")[0]


class _Walk:
    def __init__(self, packages: set[str]) -> None:
        self._packages = packages
        self._visited: dict[tuple[int, frozenset[str]], Any] = {}  # Held, so no id is used again.

    def parts(self, value: Any, names: frozenset[str], depth: int = 0) -> Iterator[str]:
        """Describes a value. `names` are the attributes that the code which uses it may ask for."""
        if value is None or isinstance(value, str | bytes | numbers.Number | np.generic):
            yield repr(value)
        elif isinstance(value, tuple):
            yield f"tuple {len(value)}"
            for item in value:
                yield from self.parts(item, names, depth)
        elif (id(value), names) in self._visited or depth > _MAX_DEPTH:
            yield "no further"
        else:
            self._visited[id(value), names] = value
            label, content = self._open(value, names)
            yield label
            # A library's object may answer every attribute with a new object, without end.
            module = type(value).__module__
            cost = 1 if module == "builtins" or self._is_own(module) else _MAX_DEPTH // 5
            yield from self.parts(content, _names_in(value) or names, depth + cost)

    def _open(self, value: Any, names: frozenset[str]) -> tuple[str, Any]:
        """A value's kind or name, and what it holds."""
        if isinstance(value, types.CodeType):
            return "code", _instructions(value)
        is_function = isinstance(value, types.FunctionType)
        if is_function and self._is_own(value.__globals__.get("__name__")):
            used = sorted(_names_in(value) & value.__globals__.keys())
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != _EMPTY]
            given = value.__defaults__, value.__kwdefaults__, tuple(cells)
            return "function", (value.__code__, *given, *map(value.__globals__.get, used))
        if isinstance(value, type):
            if not self._is_own(value.__module__):
                return value.__qualname__, ()
            return "class", (value.__bases__, *_members(value))
        if isinstance(value, types.ModuleType):
            held = vars(value) if self._is_own(value.__name__) else {}
            return value.__name__, tuple(held[name] for name in sorted(names & held.keys()))
        if isinstance(value, os.PathLike):
            return str(value), ()
        if hasattr(type(value), "__array__"):
            try:
                return checksum(np.asarray(value, float)), ()
            except (TypeError, ValueError):  # Python objects, or JAX's random keys.
                return repr(value), ()
        if isinstance(value, Mapping):
            return "mapping", tuple(value.items())
        if isinstance(value, list | Set):
            return "items", tuple(value if isinstance(value, list) else sorted(value, key=repr))
        is_own = self._is_own(type(value).__module__)
        wanted = {*names, *(getattr(value, "__dict__", ()) if is_own else _WRAPPED)}
        owner = getattr(value, "__self__", None) if isinstance(value, types.MethodType) else None
        attributes = (_attribute(value, name) for name in sorted(wanted))
        return str(_attribute(value, "__name__")), (type(value), owner, *attributes)

    def _is_own(self, module: str | None) -> bool:
        """Whether the module is the user's: beside the model, or not installed at all."""
        package = _package(module or "__main__")
        if package in self._packages:
            return True
        path = getattr(sys.modules.get(package), "__file__", None) or ""
        is_library = package == "w2vjax" or package in sys.stdlib_module_names
        return not is_library and not path.startswith(_INSTALLED)


def _names_in(value: Any) -> frozenset[str]:
    """The globals and attributes that a function names, its inner functions included."""
    code = value.__code__ if isinstance(value, types.FunctionType) else value
    if not isinstance(code, types.CodeType):
        return frozenset()
    return frozenset(code.co_names).union(*map(_names_in, code.co_consts))


def _instructions(code: types.CodeType) -> tuple[Any, ...]:
    """Without those that only mark lines. A jump's target is its place among the rest."""
    steps = [x for x in dis.get_instructions(code) if x.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [step.offset for step in steps]
    return tuple(
        (x.opname, bisect.bisect_left(offsets, x.argval) if x.opcode in dis.hasjrel else x.argval)
        for x in steps
    )


def _members(kind: type) -> list[tuple[str, Any]]:
    """What a class's author wrote, without what Python and `dataclass` add."""
    special = ["__post_init__", "__call__", *["__init__"] * (not dataclasses.is_dataclass(kind))]
    return sorted(x for x in vars(kind).items() if not x[0].startswith("__") or x[0] in special)


def _attribute(value: Any, name: str) -> Any:
    try:
        return getattr(value, name)
    except Exception:  # The name may belong to another object, and a property may raise anything.
        return None
