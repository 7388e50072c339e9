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


def _places_of(typing_context: Any, array: Any, index: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `index` on that equals `byte`, the first one lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.VectorType(ir.IntType(8), 64)
        address = _address(context, builder, signature, arguments)
        found = builder.load(builder.bitcast(address, shape.as_pointer()), align=1)
        one = builder.insert_element(shape(ir.Undefined), arguments[2], cgutils.int32_t(0))
        wanted = builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), ir.IntType(64))

    return types.uint64(array, types.intp, types.uint8), generate


def _copy_32_bytes(typing_context: Any, target: Any, index: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.VectorType(ir.IntType(8), 32).as_pointer()
        pairs = ((types.void(*signature.args[at:]), arguments[at:]) for at in (0, 2))
        to, origin = (builder.bitcast(_address(context, builder, *pair), shape) for pair in pairs)
        builder.store(builder.load(origin, align=1), to, align=1)
        return context.get_dummy_value()

    return types.void(target, types.intp, source, types.intp), generate


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.intp(types.uint64), generate


def _folded_product(typing_context: Any, first: Any, second: Any) -> Any:
    """The exclusive or of the two halves of a product of 128 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


def _multiply_add(typing_context: Any, first: Any, second: Any, term: Any) -> Any:
    """first × second + term, rounded once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


places_of: Any = intrinsic(_places_of)
copy_32_bytes: Any = intrinsic(_copy_32_bytes)
trailing_zeros: Any = intrinsic(_trailing_zeros)
folded_product: Any = intrinsic(_folded_product)
multiply_add: Any = intrinsic(_multiply_add)
add_four: Any = intrinsic(_add_four)
prefetch: Any = intrinsic(_prefetch)
load_word: Any = intrinsic(_load_word)
