"""SIMD vectors for numba: one value for each of LANES people, with ordinary arithmetic.

The HMM is serial along a chromosome, so it is vectorised across people. LLVM splits these vectors into
whatever registers the processor has. A mask is an integer with a bit for each lane.

numba's cache does not notice edits here: touch the kernels' files after making one.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from admixlab.runtime.arrays import Array

LANES = 32
BIAS = 127  # of a float32's exponent


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"{dtype}x{LANES}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


_FLOATS, _WORDS = LanesType(types.float32), LanesType(types.uint32)
_FLOAT_IR, _WORD_IR = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_MASK_IR = ir.VectorType(ir.IntType(1), LANES)
# One instruction for `look_up`, which LLVM does not find by itself.
_PERMUTES = [
    ("+avx512f", "llvm.x86.avx512.vpermilvar.ps.512", 16),
    ("+avx2", "llvm.x86.avx.vpermilvar.ps.256", 8),
]


def empty(*shape: int, dtype: type = np.float32) -> Array:
    """An array [*shape, LANES] on a cache line, where vectors load fastest."""
    size = math.prod(shape) * LANES * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.__array_interface__["data"][0] % 64
    return memory[start : start + size].view(dtype).reshape(*shape, LANES)


def to_lanes(values: Array, dtype: type = np.float32) -> Array:
    """[..., person] as [group, ..., lane]. The last person fills the spare lanes."""
    people = values.shape[-1]
    groups = -(-people // LANES)
    if people % LANES:
        values = values.take(np.arange(groups * LANES), axis=-1, mode="clip")
    packed = empty(groups, *values.shape[:-1], dtype=dtype)
    packed[...] = values.reshape(*values.shape[:-1], groups, LANES).transpose(-2, *range(values.ndim - 1), -1)
    return packed


def _operation(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from `build(builder, *values)`. Scalars are spread over the lanes where needed."""

    def declare(build: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
                cast = zip(values, given, arguments, strict=True)
                return build(builder, *(_convert(context, builder, *each) for each in cast))

            return result(*given), generate

        by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b), lambda _, a, b, c: typed(a, b, c)]
        return intrinsic(by_arity[len(arguments) - 1])

    return declare


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if isinstance(given, LanesType):
        return value
    if not isinstance(wanted, LanesType):
        return context.cast(builder, value, given, wanted)
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.dtype), _int(0))
    return _shuffled(builder, first, blank, [0] * LANES)


def _int(value: int) -> Any:
    return ir.Constant(ir.IntType(32), value)


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **options)


def _define_operator(python: Any, lanes: LanesType, instruction: str) -> None:
    # "contract" fuses a multiply with an add; nothing else may be reordered.
    flags = ["contract"] if lanes == _FLOATS else []
    compute = _operation(lanes, lanes, lanes)(lambda ir, a, b: getattr(ir, instruction)(a, b, flags=flags))
    for form in (python, getattr(operator, "i" + python.__name__.rstrip("_"))):
        overload(form)(lambda a, b: (lambda a, b: compute(a, b)) if lanes in (a, b) else None)


for _python, _lanes, _instruction in [
    (operator.add, _FLOATS, "fadd"),
    (operator.sub, _FLOATS, "fsub"),
    (operator.mul, _FLOATS, "fmul"),
    (operator.truediv, _FLOATS, "fdiv"),
    (operator.add, _WORDS, "add"),
    (operator.sub, _WORDS, "sub"),
    (operator.mul, _WORDS, "mul"),
    (operator.and_, _WORDS, "and_"),
    (operator.xor, _WORDS, "xor"),
    (operator.lshift, _WORDS, "shl"),
    (operator.rshift, _WORDS, "lshr"),
]:
    _define_operator(_python, _lanes, _instruction)

floats = _operation(_FLOATS, _FLOATS)(lambda _, value: value)
words = _operation(_WORDS, _WORDS)(lambda _, value: value)
bits_of = _operation(_WORDS, _FLOATS)(lambda builder, value: builder.bitcast(value, _WORD_IR))
from_bits = _operation(_FLOATS, _WORDS)(lambda builder, value: builder.bitcast(value, _FLOAT_IR))
to_floats = _operation(_FLOATS, _WORDS)(lambda builder, value: builder.sitofp(value, _FLOAT_IR))
count_bits = _operation(types.uint32, types.uint32)(lambda builder, mask: builder.ctpop(mask))


@_operation(types.uint32, _FLOATS, _FLOATS)
def below(builder: Any, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))


@_operation(_FLOATS, types.uint32, _FLOATS, _FLOATS)
def where(builder: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return builder.select(builder.bitcast(mask, _MASK_IR), chosen, otherwise)


@_operation(_FLOATS, _FLOATS, _FLOATS)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_FLOATS, _FLOATS, _FLOATS)
def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_FLOATS, _FLOATS)
def rescaling(builder: Any, value: Any) -> Any:
    """The power of two that brings a positive value to between 1 and 2."""
    exponent = builder.and_(builder.bitcast(value, _WORD_IR), ir.Constant(_WORD_IR, 0xFF << 23))
    return builder.bitcast(builder.sub(ir.Constant(_WORD_IR, 2 * BIAS << 23), exponent), _FLOAT_IR)


@_operation(_FLOATS, _FLOATS)
def square_root(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOAT_IR, value)


@_operation(_FLOATS, _FLOATS)
def exponential(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.exp.v{LANES}f32", _FLOAT_IR, value)


@_operation(_WORDS, _WORDS, _WORDS)
def bits_set(builder: Any, value: Any, most: Any) -> Any:
    """How many bits of each word are set, up to `most`."""
    count = _call(builder, f"llvm.ctpop.v{LANES}i32", _WORD_IR, value)
    return builder.select(builder.icmp_unsigned("<", count, most), count, most)


@_operation(types.float32, _FLOATS)
def added_up(builder: Any, value: Any) -> Any:
    name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.Constant(ir.FloatType(), 0)
    return _call(builder, name, ir.FloatType(), zero, value, fastmath=["reassoc"])


@_operation(types.uint32, _WORDS)
def greatest(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.vector.reduce.umax.v{LANES}i32", ir.IntType(32), value)


@_operation(types.float64, _FLOATS)
def product(builder: Any, value: Any) -> Any:
    """The product over lanes, in double precision, whose range it needs."""
    wide = builder.fpext(value, ir.VectorType(ir.DoubleType(), LANES))
    name, one = f"llvm.vector.reduce.fmul.v{LANES}f64", ir.Constant(ir.DoubleType(), 1)
    return _call(builder, name, ir.DoubleType(), one, wide, fastmath=["reassoc"])


def _align_stack(builder: Any) -> None:
    """Otherwise vectors that spill may straddle cache lines, which costs a fifth of the speed with AVX2.

    llvmlite's own `add` knows no attribute in quotes.
    """
    set.add(builder.function.attributes, '"stackrealign"')


def _row_pointer(context: Any, builder: Any, signature: Any, values: Any, width: int = LANES) -> Any:
    _align_stack(builder)
    array, index = signature.args[:2]
    given = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices.append(context.get_constant(types.intp, 0))
    start = cgutils.get_item_pointer(
        context, builder, array, context.make_array(array)(context, builder, values[0]), indices
    )
    return builder.bitcast(start, ir.VectorType(context.get_data_type(array.dtype), width).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[*index]`, whose last axis is the lanes. Bytes come as floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = builder.load(_row_pointer(context, builder, signature, values), align=1)
        return builder.uitofp(row, _FLOAT_IR) if array.dtype == types.uint8 else row

    return (_WORDS if array.dtype == types.uint32 else _FLOATS)(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_pointer(context, builder, signature, values), align=1)

    return types.none(array, index, value), generate


@_operation(_WORDS, types.uint32, types.uint32)
def pairs_of_bits(builder: Any, low: Any, high: Any) -> Any:
    """Words whose lowest two bits are each lane's own of two masks. The higher bits are arbitrary."""
    even, odd = _int(0x55555555), _int(0xAAAAAAAA)
    evens = builder.or_(builder.and_(low, even), builder.and_(builder.shl(high, _int(1)), odd))
    odds = builder.or_(builder.and_(builder.lshr(low, _int(1)), even), builder.and_(high, odd))
    both = ir.Constant(ir.VectorType(ir.IntType(32), 2), ir.Undefined)
    both = builder.insert_element(builder.insert_element(both, evens, _int(0)), odds, _int(1))
    shifts = ir.Constant(_WORD_IR, [lane & ~1 for lane in range(LANES)])
    return builder.lshr(_shuffled(builder, both, both, [0, 1] * (LANES // 2)), shifts)


@intrinsic
def look_up(_: Any, array: Any, index: Any, choices: Any) -> Any:
    """Each lane's choice, by its lowest two bits, among the four floats of `array[*index]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        four = builder.load(_row_pointer(context, builder, signature, values, 4), align=1)
        features = context.codegen().magic_tuple()[2].split(",")
        for feature, name, width in _PERMUTES:
            if feature in features:
                return _permuted(builder, name, width, four, values[2])
        chosen, *others = (_shuffled(builder, four, four, [which] * LANES) for which in range(4))
        choice = builder.and_(values[2], ir.Constant(_WORD_IR, 3))
        for which, other in enumerate(others, 1):
            is_it = builder.icmp_unsigned("==", choice, ir.Constant(_WORD_IR, which))
            chosen = builder.select(is_it, other, chosen)
        return chosen

    return _FLOATS(array, index, choices), generate


def _permuted(builder: Any, name: str, width: int, four: Any, choices: Any) -> Any:
    table = _shuffled(builder, four, four, [0, 1, 2, 3] * (width // 4))
    parts = [
        _call(builder, name, table.type, table, _shuffled(builder, choices, choices, range(at, at + width)))
        for at in range(0, LANES, width)
    ]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffled(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return parts[0]


def _shuffled(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order))
    return builder.shuffle_vector(first, second, indices)


@intrinsic
def gather(_: Any, array: Any, places: Any) -> Any:
    """`array[places]`, of float32 in one contiguous row."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = context.make_array(array)(context, builder, values[0]).data
        result = ir.Constant(_FLOAT_IR, ir.Undefined)
        for lane in map(_int, range(LANES)):
            place = builder.zext(builder.extract_element(values[1], lane), ir.IntType(64))
            result = builder.insert_element(result, builder.load(builder.gep(start, [place])), lane)
        return result

    return _FLOATS(array, places), generate


@intrinsic
def registers(_: Any, ancestries: Any, like: Any) -> Any:
    """Room on the stack for a value of the type of `like` for each ordered pair of `ancestries`.

    `ancestries` is a tuple, so its length is known when compiling: loops unroll, and these become registers.
    """

    def generate(context: Any, builder: Any, _: Any, __: Any) -> Any:
        kind = context.get_value_type(like)
        room = cgutils.alloca_once(builder, ir.ArrayType(kind, len(ancestries) ** 2))
        return builder.bitcast(room, kind.as_pointer())

    return types.CPointer(like)(ancestries, like), generate
