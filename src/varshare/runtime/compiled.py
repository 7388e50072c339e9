"""The decorators that turn a Python loop into a cached Numba kernel.

Users wait for each to compile once. docs/architecture.md says what makes that slow.
"""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from varshare.errors import VarshareError
from varshare.runtime.kernel_cache import KernelCache
from varshare.runtime.pipeline import Pipeline, hastened

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": False,
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "pipeline_class": Pipeline,
}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    It counts no references, which would add a third to its compiling, so it cannot make an array.
    """
    return _compile(function)


def allocating_kernel(function: Function) -> Function:
    """A `kernel` that can make arrays."""
    return _compile(function, _nrt=True)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorise. NaN still propagates."""
    return _compile(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Pasted into the kernels that call it, so it can take a function. That is slow to compile."""
    return _compile(function, inline="always")


def subroutine(function: Function) -> Function:
    """Compiled once for the kernels that call it. Called from Python, it is plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse_without_jit)
    dispatcher = numba.njit(nogil=True, **_OPTIONS | options)(function)
    try:
        dispatcher._cache = KernelCache(function)  # noqa: SLF001
    except RuntimeError:  # Neither the install nor the home folder is writable.
        if folder := _private_temporary_folder():
            configured, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            dispatcher._cache = KernelCache(function)  # noqa: SLF001
            numba.config.CACHE_DIR = configured
    dispatcher.compile = hastened(dispatcher.compile)
    return cast(Function, dispatcher)


def _refuse_without_jit(*_: Any, **__: Any) -> None:
    raise VarshareError(
        "NUMBA_DISABLE_JIT is set, but varshare's kernels use machine instructions and cannot run "
        "as plain Python. Unset it for this process."
    )


def _private_temporary_folder() -> Path | None:
    """A folder that only this user can write to, since cached kernels are code that will run."""
    if not hasattr(os, "getuid"):
        return None
    try:
        folder = Path(tempfile.gettempdir(), f"varshare-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    private = status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700
    return folder if private and os.access(folder, os.W_OK) else None
