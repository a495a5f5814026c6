"""Where training multiplies in bfloat16. Weights, outputs and races are always in float32."""

import torch
from torch import Tensor

_IS_NATIVE = torch.cpu._is_avx512_bf16_supported()
_LEAST_ROWS = 128


def suits_bfloat16(matrix: Tensor) -> bool:
    """Return whether products with this matrix are quicker in bfloat16, by about three times.

    For a small one the conversions cost more, and so does emulation on a processor that lacks it.
    """
    return bool(_IS_NATIVE and len(matrix) >= _LEAST_ROWS)
