"""Short vectors that live in registers, with `+`, `-`, `*` and `/`.

The search's inner loops are a few dozen numbers long. At that length the alias checks and remainder
loops of automatic vectorisation cost more than the arithmetic.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_NO_NAN = ("nnan", "nsz")


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Any, builder: Any, array_type: Any, args: Any, vector: Vector) -> Any:
    array, index = context.make_array(array_type)(context, builder, args[0]), args[1]
    if config.BOUNDSCHECK:
        for end in (index, builder.add(index, index.type(vector.width - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    pointer = builder.gep(array.data, [index])
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """`array[index:index + width]`, for a contiguous array and a constant width."""
    vector = Vector(array.dtype, width.literal_value)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, vector), align=1)

    return vector(array, types.intp, width), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` to a contiguous array, from `index` on."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args, vector), align=1)

    return types.void(array, types.intp, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of a contiguous array into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        for_reading, every_level, is_data = (ir.IntType(32)(value) for value in (0, 3, 1))
        operands = [builder.bitcast(address, cgutils.voidptr_t), for_reading, every_level, is_data]
        signature = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), operands)

    return types.void(array, types.intp), generate


@intrinsic(prefer_literal=True)
def broadcast(_: Any, number: Any, width: Any) -> Any:
    """`width` copies of a float."""
    vector = Vector(number, width.literal_value)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        blank = context.get_value_type(vector)(ir.Undefined)
        seeded = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        everywhere_first = ir.VectorType(ir.IntType(32), vector.width)(None)
        return builder.shuffle_vector(seeded, blank, everywhere_first)

    return vector(number, width), generate


@intrinsic
def rotated(_: Any, vector: Any) -> Any:
    """Each element takes the value of the next, and the last that of the first."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        order = ir.VectorType(ir.IntType(32), vector.width)([*range(1, vector.width), 0])
        return builder.shuffle_vector(args[0], args[0], order)

    return vector(vector), generate


def _call(builder: Any, name: str, result: Any, args: Any, flags: tuple[str, ...]) -> Any:
    """Call one of LLVM's own functions, whose last argument is a vector."""
    vector = args[-1].type
    signature = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), args, fastmath=flags
    )


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The greatest element of a vector that holds no NaN."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", args[0].type.element, args, _NO_NAN)

    return vector.dtype(vector), generate


@intrinsic
def total_of(_: Any, vector: Any) -> Any:
    """The sum of a vector's elements, in any order."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        element = args[0].type.element
        return _call(builder, "vector.reduce.fadd", element, [element(-0.0), *args], ("reassoc",))

    return vector.dtype(vector), generate


def _elementwise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda _context, builder, _signature, args: emit(builder, *args)

    return operation


def _define_operator(symbol: Any, instruction: str) -> None:
    fusable = ("contract",)
    operation = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, "", fusable))

    @overload(symbol, jit_options={"forceinline": True})
    def for_vectors(left, right):  # type: ignore[no-untyped-def]  # numba compares signatures
        if isinstance(left, Vector) and left == right:
            return lambda left, right: operation(left, right)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _extreme(name: str) -> Any:
    """For vectors that hold no NaN. A comparison would compile to a masked store, which is slow on AMD."""
    return _elementwise(lambda builder, a, b: _call(builder, name, a.type, [a, b], _NO_NAN))


maximum, minimum = _extreme("maxnum"), _extreme("minnum")
