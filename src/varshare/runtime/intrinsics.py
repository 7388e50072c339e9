"""Machine instructions that Numba has no name for. Callable from kernels only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start fetching the flat element `index`, so that a later access does not wait for memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_writing, keep_close, is_data = map(cgutils.int32_t, (1, 3, 1))
        builder.call(function, [pointer, for_writing, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


def _load_word(typing_context: Any, array: Any, index: Any) -> Any:
    """The eight bytes that start at byte `index`, which need not be aligned."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), generate


def _add_four(typing_context: Any, array: Any, index: Any, terms: Any) -> Any:
    """Add four floats to the flat elements from `index` on, in one vector instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.VectorType(ir.DoubleType(), 4)
        vector = ir.Constant(shape, ir.Undefined)
        for lane, term in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            vector = builder.insert_element(vector, term, cgutils.int32_t(lane))
        address = _address(context, builder, signature, arguments)
        pointer = builder.bitcast(address, shape.as_pointer())
        builder.store(builder.fadd(builder.load(pointer, align=8), vector), pointer, align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, types.UniTuple(types.float64, 4)), generate


add_four: Any = intrinsic(_add_four)
prefetch: Any = intrinsic(_prefetch)
load_word: Any = intrinsic(_load_word)
