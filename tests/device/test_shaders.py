"""torch.wick.compile_shader, which only the metal driver has."""

import pytest
import torch
from support import DRIVER

SOURCE = """
#include <metal_stdlib>
kernel void ramp(device float *out [[buffer(0)]], constant float &slope [[buffer(1)]],
                 constant int &start [[buffer(2)]], constant long *steps [[buffer(3)]],
                 uint i [[thread_position_in_grid]]) {
  out[i] = start + slope * steps[i % 2];
}
"""
on_metal = pytest.mark.skipif(DRIVER != "metal", reason="shaders are Metal's")


@on_metal
def test_a_shader_takes_tensors_numbers_and_lists():
    ramp, x = torch.wick.compile_shader(SOURCE).ramp, torch.zeros(6).to("wick")
    ramp(x[2:], 0.5, 10, [1, 4], arg_casts={2: "int32"})
    ramp(x, torch.tensor(1.0).double(), -1, [0, 0], threads=1, group_size=1)
    assert x.tolist() == [-1, 0, 10.5, 12, 10.5, 12]


@on_metal
def test_misuse_is_an_error():
    library, x = torch.wick.compile_shader(SOURCE), torch.zeros(6).to("wick")
    for call, message in [
        (lambda: library.ramp(x.cpu(), 1.0, 1, [1, 1]), "takes wick tensors"),
        (lambda: library.ramp(x, 1.0, 1, [1, 1], threads=[1] * 4), "1 to 3 dimensions"),
        (lambda: library.ramp(x, 1.0, 1, [1, 1], threads=-1), "fewer than 2"),
        (lambda: library.ramp(*[x] * 32), "at most 31"),
        (lambda: library.missing, "missing"),
        (lambda: torch.wick.compile_shader("nonsense").ramp, "nonsense"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()


@pytest.mark.skipif(DRIVER == "metal", reason="shaders are Metal's")
def test_other_drivers_name_the_portable_way():
    with pytest.raises(NotImplementedError, match="compile_kernel"):
        torch.wick.compile_shader(SOURCE)
