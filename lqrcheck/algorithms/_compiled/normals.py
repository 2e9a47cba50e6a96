"""Normal draws for the compiled loops: the very numbers that ``Generator.standard_normal`` gives.

Drawing the noise is most of the cost of a simulation. NumPy and numba choose each draw's sign with a
branch, which the processor mispredicts half the time. This is the same ziggurat (Marsaglia and Tsang,
2000) on the same tables, with the sign looked up instead.
"""

import math
from typing import Any

import numpy as np
from numba.np.random._constants import fi_double, ki_double, wi_double, ziggurat_nor_inv_r, ziggurat_nor_r
from numba.np.random.generator_core import next_double, next_uint64

from .lanes import helper

_SIGNED_WIDTHS = np.concatenate([wi_double, -wi_double])
_THRESHOLDS = ki_double.astype(np.int64)


@helper
def draw(bits: Any, out: Any, first: int, last: int, scale: float, live: int) -> None:
    """Fill ``out[first:last, :live]`` with N(0, scale²) draws from the bit generator, row by row."""
    for row in range(first, last):
        lane = 0
        while lane < live:
            word = np.int64(next_uint64(bits))
            layer, position = word & 0xFF, (word >> 9) & (2**52 - 1)
            value = position * _SIGNED_WIDTHS[word & 0x1FF]
            if position >= _THRESHOLDS[layer]:
                if layer > 0:
                    height = (fi_double[layer - 1] - fi_double[layer]) * next_double(bits) + fi_double[layer]
                    if height >= math.exp(-0.5 * value * value):
                        continue
                else:
                    excess, allowance = 0.0, 0.0
                    while 2 * allowance <= excess * excess:
                        excess = -ziggurat_nor_inv_r * math.log1p(-next_double(bits))
                        allowance = -math.log1p(-next_double(bits))
                    value = (ziggurat_nor_r + excess) * (-1 if position & 0x100 else 1)
            out[row, lane] = scale * value
            lane += 1
