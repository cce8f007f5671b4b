"""Rounding to the levels of a quantized type."""

import torch

from ..layouts import T

LEVELS = dict(quant_min=-2, quant_max=5)
SCALES = T((3,), torch.float32, values=[0.5, 2, 0.75])
ZEROS = T((3,), torch.int32, values=[0, 3, -1])

SAMPLES = {
    "fake_quantize": [
        dict(self=T((3, 8)), scale=0.75, zero_point=zero, **LEVELS) for zero in (1, 6)
    ],
    "fake_quantize_tensor": [
        dict(
            self=T((3, 8)),
            scale=T((1,), torch.float32, values=[0.75]),
            zero_point=T((1,), torch.int32, values=[1]),
            fake_quant_enabled=T((1,), torch.int64, values=[1]),
            **LEVELS,
        )
    ],
    "fake_quantize_channels": [
        dict(self=T((2, 3, 4)), scale=SCALES, zero_point=ZEROS, axis=axis, **LEVELS)
        for axis in (1, 2)
    ],
}
STRIDES_ARE_OPEN = list(SAMPLES)
