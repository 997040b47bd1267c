"""Short vectors that live in registers, with `+`, `-` and `*`.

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
def largest(_: Any, vector: Any) -> Any:
    """The greatest element of a vector that holds no NaN."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{vector.width}f{vector.dtype.bitwidth}"
        signature = ir.FunctionType(args[0].type.element, [args[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(reduce, args, fastmath=("nnan", "nsz"))

    return vector.dtype(vector), generate


@intrinsic
def total_of(_: Any, vector: Any) -> Any:
    """The sum of a vector's elements, in any order."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.width}f{vector.dtype.bitwidth}"
        element = args[0].type.element
        signature = ir.FunctionType(element, [element, args[0].type])
        reduce = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(reduce, [element(-0.0), args[0]], fastmath=("reassoc",))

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
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
