"""The types of a space, and their scalars."""

import math
import operator
import struct
from typing import Any, NamedTuple


class Type(NamedTuple):
    name: str  # as the array libraries have it
    size: int
    format: str  # for `struct`


# In the order of segops_type. A 16-byte scalar is a complex number, and bf16 is derived from f32.
TYPES = {
    "u8": Type("uint8", 1, "<B"),
    "i8": Type("int8", 1, "<b"),
    "u16": Type("uint16", 2, "<H"),
    "i16": Type("int16", 2, "<h"),
    "u32": Type("uint32", 4, "<I"),
    "i32": Type("int32", 4, "<i"),
    "u64": Type("uint64", 8, "<Q"),
    "i64": Type("int64", 8, "<q"),
    "f16": Type("float16", 2, "<e"),
    "bf16": Type("bfloat16", 2, "<f"),
    "f32": Type("float32", 4, "<f"),
    "f64": Type("float64", 8, "<d"),
    "b128": Type("complex128", 16, "<dd"),
    "bool": Type("bool", 1, "<B"),
    "f8e4m3": Type("float8_e4m3fn", 1, ""),
    "f8e5m2": Type("float8_e5m2", 1, ""),
}


def is_float(type_name: str) -> bool:
    return "f" in type_name


def as_real(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    return float(value)


def as_whole(name: str, value: Any) -> int:
    """Exact for integers of any size, and for floats without a fraction."""
    try:
        return operator.index(value)
    except TypeError:
        real = as_real(name, value)
    if not real.is_integer():
        raise ValueError(f"{name} is {value!r}, but must be a whole number")
    return int(real)


def as_size(name: str, value: Any, least: int = 0) -> int:
    try:
        size = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if size < least:
        raise ValueError(f"{name} must be at least {least}, not {size}")
    if size >= 2**63:
        raise ValueError(f"{name} is {size}, which does not fit in int64")
    return size


def _fp8_bytes(name: str, type_name: str, number: float) -> bytes:
    """The nearest value, and of two the even one."""
    fraction_bits, bias, largest = (3, 7, 0x7E) if type_name == "f8e4m3" else (2, 15, 0x7B)

    def size_of(bits: int) -> float:
        exponent, fraction = divmod(bits, 1 << fraction_bits)
        whole = fraction + (bool(exponent) << fraction_bits)
        return math.ldexp(whole, max(exponent, 1) - bias - fraction_bits)

    if not abs(number) <= size_of(largest):
        raise ValueError(f"{name} is {number!r}, which does not fit in {TYPES[type_name].name}")
    bits = min(range(largest + 1), key=lambda bits: (abs(size_of(bits) - abs(number)), bits % 2))
    return bytes([bits | (number < 0) << 7])


def scalar_bytes(name: str, type_name: str, value: Any) -> bytes:
    kind = TYPES[type_name]
    if type_name == "b128":
        return struct.pack(kind.format, complex(value).real, complex(value).imag)
    number = as_real(name, value) if is_float(type_name) else as_whole(name, value)
    if not kind.format:
        return _fp8_bytes(name, type_name, number)
    if type_name == "bool" and number not in (0, 1):
        raise ValueError(f"{name} is {value!r}, but must be True or False")
    try:
        packed = struct.pack(kind.format, number)
    except (struct.error, OverflowError):
        raise ValueError(f"{name} is {value!r}, which does not fit in {kind.name}") from None
    if type_name != "bf16":
        return packed
    bits = int.from_bytes(packed, "little")
    to_even = 0x7FFF + (bits >> 16 & 1) if number == number else 0
    return ((bits + to_even) >> 16).to_bytes(2, "little")
