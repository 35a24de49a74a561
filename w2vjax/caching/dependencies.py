"""A digest of all that numba can compile into a kernel.

numba's own cache looks only at the kernel's file. This follows the names in the kernel's code to
every helper and constant, in any module, as they are in memory. It adds the file of each function
and class that it meets, since a file can also register types that no name leads to.
"""

import enum
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import xxhash
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.core.typing.templates import builtin_registry

# Their versions stand for their code.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_VERSIONS = (sys.version, llvmlite.__version__, numba.__version__, np.__version__)
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")
_PLAIN = {type(None), type(...), bool, int, float, complex, str, bytes, range, slice}


def digest(kernel: Any, argument_types: Any) -> str:
    """Raises an exception if the kernel depends on something that cannot be told from another."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    settings = [getattr(numba.config, name, None) for name in _SETTINGS]
    walk = _Walk()
    code = walk.describe((kernel, argument_types)), walk.describe_overloads()
    return xxhash.xxh3_128_hexdigest(ascii((_VERSIONS, processor, settings, code)).encode())


class _Walk:
    """Turns values into nested plain ones, whose `repr` is the same in every process."""

    def __init__(self) -> None:
        self._met: dict[int, tuple[int, Any]] = {}  # By `id`: its number, and itself.
        self._modules: set[str] = set()
        self._names: set[str] = set()

    def describe(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._met:
            return "met", self._met[id(value)][0]
        if isinstance(value, enum.Enum):
            return self.describe((type(value), value.value))
        if isinstance(value, tuple | list):
            return getattr(value, "_fields", None), [*map(self.describe, value)]
        if isinstance(value, dict):
            return self.describe(list(value.items()))
        if isinstance(value, set | frozenset):
            return sorted(map(repr, map(self.describe, value)))
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return repr(value.dtype), value.shape, xxhash.xxh3_128_digest(value.tobytes())
        if isinstance(value, numba.types.Type):
            return self.describe((type(value), value.key))
        if isinstance(value, ir.Type | ir.Constant):  # Their attributes change as they are used.
            return str(value)
        if isinstance(value, CodeType):
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_varnames
            return shape, value.co_code, value.co_names, self.describe(value.co_consts)
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, ModuleType):
            return value.__name__, _file_digest(value.__name__)
        if isinstance(value, FunctionType | BuiltinFunctionType | type | np.ufunc):
            return self._definition(value)
        if hasattr(value, "__wrapped__"):  # A function under a decorator, such as numba's.
            options = [getattr(value, name, None) for name in ("targetoptions", "locals")]
            self._met[id(value)] = len(self._met), value
            return self.describe((value.__wrapped__, type(value), options))
        parts = value.__reduce_ex__(4)
        if isinstance(parts, str):
            raise TypeError(f"Only a name is known of {value!r}.")
        return self.describe([list(x) if isinstance(x, Iterator) else x for x in parts])

    def describe_overloads(self) -> Any:
        """What `numba.extending` has put behind the functions, methods and operators met so far."""
        count = len(builtin_registry.functions) + len(builtin_registry.attributes)
        waiting, described = _foreign_overloads(count), []
        while used := [overload for overload in waiting if self._may_use(overload)]:
            waiting = [overload for overload in waiting if overload not in used]
            used.sort(key=lambda overload: overload._overload_func.__module__)
            described += [self.describe(overload._overload_func) for overload in used]
        return described

    def _may_use(self, overload: Any) -> bool:
        return (
            id(overload.key) in self._met
            or getattr(overload, "_attr", None) in self._names
            or overload._overload_func.__module__ in self._modules  # Operators have no name.
        )

    def _definition(self, definition: Any) -> Any:
        if hasattr(definition, "class_type"):
            raise TypeError(f"The jitclass {definition} is another type in every process.")
        self._met[id(definition)] = len(self._met), definition
        module = getattr(definition, "__module__", None) or "builtins"
        parts = [module, definition.__name__, _file_digest(module)]
        if _is_library(module):
            return parts
        self._modules.add(module)
        if isinstance(definition, FunctionType):
            return parts, self._function(definition)
        fields = getattr(definition, "_fields", None), getattr(definition, "_field_defaults", None)
        return parts, self.describe(fields)

    def _function(self, function: FunctionType) -> Any:
        names = dict.fromkeys(_names(function.__code__))
        self._names.update(names)
        values = [function.__globals__.get(name) for name in names]
        values += [cell.cell_contents for cell in function.__closure__ or ()]
        for value in values:  # It grows, as in `package.module.CONSTANT`.
            if isinstance(value, ModuleType | type):
                members = [vars(value)[name] for name in names if name in vars(value)]
                values += [x for x in members if not any(x is known for known in values)]
        defaults = function.__defaults__, function.__kwdefaults__
        return self.describe((function.__code__, defaults, values))


@functools.lru_cache(maxsize=1)
def _foreign_overloads(_registered: int) -> list[Any]:
    """numba's records of the overloads that are not its own. Its registry only ever grows."""
    templates = *builtin_registry.functions, *builtin_registry.attributes
    overloads = [template for template in templates if "_overload_func" in vars(template)]
    return [x for x in overloads if not _is_library(x._overload_func.__module__ or "numba")]


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code, or a function within it, mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


@functools.cache
def _file_digest(module: str) -> bytes | None:
    """Raises an exception for a notebook or a prompt, where helpers outlive their constants."""
    if _is_library(module):
        return None
    path = vars(sys.modules[module])["__file__"]  # None for a namespace package.
    return path and xxhash.xxh3_128_digest(Path(path).read_bytes())
