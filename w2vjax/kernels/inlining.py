"""Helpers: functions that are compiled only as part of the kernels that call them.

`numba.njit` would optimise each one and make machine code of it, and do so again in every caller.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler
from numba.extending import intrinsic


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that allocates nothing. Python cannot call the result."""

    def define(_: Any, *argument_types: Any) -> Any:
        lowered = _lowered(function, argument_types)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            context.add_linking_libs([lowered.library])
            return context.call_internal(builder, lowered.fndesc, signature, arguments)

        return lowered.signature, generate

    context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_ONLY)
    parameters = inspect.signature(function).parameters.values()
    vars(define)["__signature__"] = inspect.Signature([context, *parameters])
    define.__name__, define.__doc__ = function.__name__, function.__doc__
    return intrinsic(define)


@functools.cache
def _lowered(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    # As a global, this would count towards each kernel's key in the cache, which it cannot.
    from numba.core.registry import cpu_target

    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.error_model, flags.nrt = "numpy", False
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Unoptimised(cpu_target.target_context.codegen(), function.__name__)
    return compiler.compile_extra(*contexts, function, argument_types, None, flags, {}, library)


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
