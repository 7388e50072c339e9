"""The decorator that gives a data call its `by=`."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, cast, overload

import numpy as np

from varshare.calls.common.segments.segmenter import Segmenter, Turn
from varshare.data.segments.coding import BY
from varshare.data.spill import closing_spills
from varshare.results.base import Result

if TYPE_CHECKING:
    from varshare.results.segments.result import SegmentsResult

Arguments = ParamSpec("Arguments")
Kind = TypeVar("Kind", bound=Result, covariant=True)

HELP = (
    "`by` names the columns that divide the rows into segments, and gives one answer for each:\n"
    "`result['North']` is that segment's own, and `result.overall` the whole table's."
)


class SegmentedCall(Protocol[Arguments, Kind]):
    @overload
    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Kind: ...

    @overload
    def __call__(self, *args: Any, by: Any, **kwargs: Any) -> "SegmentsResult[Kind]": ...


def segmented(call: Callable[Arguments, Kind]) -> SegmentedCall[Arguments, Kind]:
    """The call takes `data` first, and passes its `**reading` to `open_call`."""
    run: Callable[..., Result] = call

    @wraps(call)
    @closing_spills()
    def with_by(*args: Any, by: Any = None, **kwargs: Any) -> Result:
        if by is None:
            return run(*args, **kwargs)
        from varshare.results.segments.result import segments_result

        data = args[0] if args else kwargs.get("data")
        # Each segment starts from the generator's present state, as it would alone.
        generators = {
            k: deepcopy(v) for k, v in kwargs.items() if isinstance(v, np.random.Generator)
        }

        def take(turn: Turn) -> Result:
            fresh = {} if turn.label is None else deepcopy(generators)
            return run(*args, **kwargs | fresh | {BY: turn})

        found = Segmenter(data, by, take)
        overall = found.run(cast(Any, kwargs))
        return segments_result(
            overall, found.answers, found.split.names, found.named, found.unlabelled
        )

    signature = inspect.signature(call)
    *own, reading = signature.parameters.values()
    by = inspect.Parameter(BY, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Any)
    with_by.__signature__ = signature.replace(parameters=[*own, by, reading])  # type: ignore[attr-defined]
    with_by.__doc__ = _with_help(call.__doc__ or "")
    return cast(SegmentedCall[Arguments, Kind], with_by)


def _with_help(text: str) -> str:
    """Before the example, if there is one."""
    before, prompt, after = inspect.cleandoc(text).partition(">>>")
    return f"{before.rstrip()}\n\n{HELP}\n\n{prompt}{after}"
