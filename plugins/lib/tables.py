#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Print tables.jit.h, which says how they are used. The build does not run this."""

import math
import re
import textwrap
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

HEAD = """/* SPDX-License-Identifier: Apache-2.0 */
/* Printed by tables.py, for maths.jit.h. */
#if WIDE_LANES >= 4
/* A row fills two registers of AVX-512, or one of AVX2. */
typedef f32 table_row[WIDE_LANES == 8 ? 32 : 8] __attribute__((aligned(8 * WIDE_LANES)));

/*
 * From this bit up, x + shift numbers a piece. There, the function is a polynomial
 * in x - origin. In erf's first piece, the slope is given less 1.
 */
struct pieces {
\tf32 shift, limit;
\tint bit, degree;
\ttable_row origin, coefficients[7];
};
#endif

/* clang-format off */"""

Function = Callable[[float], float]

# By here, each has rounded to 1.
LEVEL: dict[Function, float] = {math.tanh: 9.3, math.erf: 4.1}


def rounded(x: float) -> float:
    return float(np.float32(x))


def minimax(columns: Any, wanted: Any) -> Any:
    """Lawson's method: least squares, with ever more weight where the error is."""
    weights = np.ones(len(wanted))
    for _ in range(40):
        roots = np.sqrt(weights)
        found = np.linalg.lstsq(columns * roots[:, None], wanted * roots)[0]
        weights *= np.abs(columns @ found - wanted) + 1e-12
        weights /= weights.max()
    return found


def choose_origin(function: Function, low: float, high: float) -> float:
    """A point near the middle at which the function is all but an f32."""
    points = map(rounded, low + (high - low) * np.linspace(0.45, 0.55, 300))
    return min(points, key=lambda x: abs(function(x) - rounded(function(x))))


def fit(function: Function, degree: int, low: float, high: float) -> list[float]:
    """The origin and the coefficients, each of which makes up for the rounding of those before."""
    origin = choose_origin(function, low, high) if low else 0
    points = low + (high - low) * (1 + np.cos(np.linspace(0.001, math.pi - 0.001, 100))) / 2
    exact, t = np.array([function(x) for x in points]), points - origin
    found = [origin, rounded(function(origin))]
    rest = exact - (t if function is math.erf and not low else found[1])
    for power in range(1, degree + 1):
        columns = t[:, None] ** np.arange(power, degree + 1) / exact[:, None]
        is_slope_at_zero = power == 1 and not low and function is math.tanh
        found.append(1 if is_slope_at_zero else rounded(minimax(columns, rest / exact)[0]))
        rest -= found[-1] * t**power
    return found


def print_row(row: Any) -> None:
    """In hexadecimal, which a compiler reads faster."""
    text = ", ".join(re.sub(r"0*p", "p", rounded(x).hex()) + "f" for x in row)
    print(textwrap.indent(textwrap.fill(f"{{ {text} }},", 92, subsequent_indent="  "), "\t"))


def print_pieces(function: Function, shift: float, count: int, bit: int, degree: int) -> None:
    first = int(np.float32(shift).view(np.uint32)) >> bit
    bits = (first + np.arange(count + 1, dtype=np.uint32)) << bit
    edges = (bits.view(np.float32) - shift).tolist()
    limit = edges[-1] = LEVEL[function]
    fits = [fit(function, degree, *ends) for ends in pairwise(edges)]
    origins, *rows = np.roll(fits, first, axis=0).T
    head = f"{shift}f, {limit:.3f}f, {bit}, {degree},"
    print(f"static const struct pieces {function.__name__}_pieces = {{ {head}")
    print_row(origins)
    print("{")
    for row in rows:
        print_row(row)
    print("} };\n")


def print_powers() -> None:
    powers = [2 ** (i / 16) for i in range(16)]
    print("/* 2^(i / 16), and what rounding took from it. */")
    print("static const f32 powers_of_two[][16] __attribute__((aligned(64))) = {")
    print_row(powers)
    print_row(x - rounded(x) for x in powers)
    print("};")


if __name__ == "__main__":
    print(HEAD)
    print("#if WIDE_LANES == 8")
    print_pieces(math.tanh, 0.625, count=32, bit=20, degree=4)
    print_pieces(math.erf, 0.28125, count=32, bit=20, degree=4)
    print_powers()
    print("#elif WIDE_LANES == 4")
    print_pieces(math.erf, 1.5, count=8, bit=21, degree=6)
    print("#endif\n/* clang-format on */")
