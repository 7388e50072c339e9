"""Numba's compiler, without the work that small kernels do not need.

Only stages are changed, and only while one of our kernels compiles.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numba import types, version_info
from numba.core import codegen, compiler, registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.targetconfig import ConfigStack

# `hastened` reaches into Numba, so a later release than the tests have passed on compiles as usual.
LAST_TESTED = (0, 68)
# They serve closures, array expressions and `with`, which no kernel has.
UNUSED_PASSES = {"inline_closure_likes", "inline_overloads", "nopython_rewrites", "with_lifting"}
# A chunk is the next power of two that holds a frame, so as much again is left free.
LARGE_FRAME_WORDS = 1 << 16


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [each for each in manager.passes if each[0].name() not in UNUSED_PASSES]
        manager.finalize()
        return [manager]


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Optimises only what runs in a loop: a kernel, together with all that it calls.

    Numba would also optimise the wrapper that unpacks its arguments. And it would optimise each
    subroutine alone and make machine code of it, though that only runs as a part of its callers.
    """

    is_subroutine = is_wrapper = False

    def add_ir_module(self, module: Any) -> None:
        self.is_subroutine, self.is_wrapper = ConfigStack().top().no_cpython_wrapper, False
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):
                self.is_wrapper = True
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        if not (self.is_subroutine or self.is_wrapper):
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        if not self.is_subroutine:
            super()._optimize_final_module()
            return
        self._shared_module = self._final_module.clone()
        pairs = zip(self._final_module.functions, self._shared_module.functions, strict=True)
        for own, shared in pairs:
            if not own.is_declaration:
                own.linkage, shared.linkage = "available_externally", "linkonce_odr"


def hastened(compile_kernel: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Numba's compiler is deeply recursive Python that makes millions of objects.

    Sweeping those takes a fifth of its time, so the garbage collector rests. And CPython maps and
    unmaps a chunk of its stack whenever a call crosses the end of one, which can take as long
    again. A very large frame brings a chunk that has room for all the calls below it.
    """
    if version_info.short > LAST_TESTED:
        return compile_kernel

    def compile_for(signature: Any) -> Any:
        with global_compiler_lock:
            target = registry.cpu_target.target_context
            target.refresh()  # Numba's own runtime is compiled in its own way.
            typing = target.typing_context
            resolve = partial(_remembered, {}, typing.resolve_function_type)
            with (
                _without_collection(),
                _overridden(target.codegen(), "_library_class", _Library),
                _overridden(typing, "resolve_function_type", resolve),
            ):
                return compile_kernel(signature)

    compile_for.__code__ = compile_for.__code__.replace(co_stacksize=LARGE_FRAME_WORDS)
    return compile_for


def _remembered(
    known: dict[Any, Any], resolve: Callable[..., Any], function: Any, args: Any, kws: Any
) -> Any:
    """The type of a call. Inference asks for that of each `a + b` several times over."""
    if kws or not all(isinstance(each, types.Type) for each in args):
        return resolve(function, args, kws)
    if (key := (function, *args)) not in known:
        known[key] = resolve(function, args, kws)
    return known[key]


@contextmanager
def _overridden(instance: Any, name: str, value: Any) -> Iterator[None]:
    """Hides what the instance has from its class, unless an outer kernel has done so."""
    is_outermost = name not in vars(instance)
    vars(instance).setdefault(name, value)
    try:
        yield
    finally:
        if is_outermost:
            delattr(instance, name)


@contextmanager
def _without_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
