"""Promotion, transfers, storage, and what else programs expect of a device's tensors."""

import copy
import io
import itertools
import pickle

import pytest
import torch
from support import DRIVER, DTYPES, dtype_params, name_of, needs_float64
from support.layouts import LAYOUTS, T, assert_matches, lay_out


def on_both(function, *tensors):
    expected = function(*(x.clone() for x in tensors))
    assert_matches(function(*(x.to("wick") for x in tensors)), expected)


@pytest.mark.slow_to_compile
@pytest.mark.parametrize("first", DTYPES, ids=name_of)
def test_promotion_and_conversion_of_every_pair(first):
    generator = torch.Generator().manual_seed(0)
    x = T((7,), low=0).make(first, generator)
    for second in DTYPES:
        y = T((7,), low=0).make(second, generator)
        on_both(torch.add, x, y)
        on_both(torch.eq, x, y)
        if second.is_complex or not first.is_complex:
            assert torch.equal(x.to("wick").to(second).cpu(), x.to(second))
        if torch.result_type(x, y[0]) in DTYPES:
            on_both(lambda x, y: x * y[0], x, y)
            on_both(lambda x, y=y: y[3] * x, x)  # a CPU scalar, at an offset
    for number in (True, 3, 0.5, 1j):
        if torch.result_type(x, number) in DTYPES:
            on_both(lambda x, number=number: x * number, x)


def test_scalars_lose_nothing():
    on_both(lambda x: x * 131072.0, torch.tensor([0.002, -0.03], dtype=torch.float16))
    on_both(lambda x: x == 0.1, torch.tensor([0.1, 0.2], dtype=torch.bfloat16))
    on_both(lambda x: x.abs() + (2**60 + 1), torch.tensor([-(2**55) - 3]))
    on_both(lambda x: x.clamp(min=0.25), torch.tensor([-3, 2]))
    on_both(lambda x: torch.add(x, x, out=x.long()), torch.tensor([100], dtype=torch.int8))


def test_a_mask_value_may_overflow_a_half_type():
    x = torch.tensor([1.0, -2.0])
    on_both(lambda x: torch.where(x > 0, x, -1e9), x.half())
    on_both(lambda x: torch.where(x > 0, x, torch.finfo(torch.float32).min), x.bfloat16())


def test_an_integer_bound_never_wraps():
    """torch 2.11 wraps, so the values are written out."""
    x = torch.tensor([1, 200], dtype=torch.uint8, device="wick")
    assert x.clamp_min(-1).tolist() == x.clamp(-1, 300).tolist() == [1, 200]
    assert x.int().clamp_max(2**40).tolist() == [1, 200]
    assert x.clamp_(-10, 100).tolist() == [1, 100]
    for bounds, message in [((None, -1), "at most -1"), ((300, None), "at least 300")]:
        with pytest.raises(RuntimeError, match=f"no uint8 is {message}"):
            x.clamp(*bounds)


@needs_float64
def test_the_default_dtype_counts():
    torch.set_default_dtype(torch.float64)
    try:
        on_both(lambda x: x / 3 + torch.ones(2, device=x.device), torch.tensor([1, 2]))
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name_of)
def test_half_conversions_are_exact(dtype):
    every = torch.arange(-(2**15), 2**15).short().view(dtype)
    wide = every.float()
    ties = (wide[:-1].double() + wide[1:].double()).div(2).float()
    inputs = torch.cat([wide, ties, ties.nextafter(wide[1:]), torch.tensor([65520.0, 1e30, 1e-30])])
    exactly = dict(rtol=0, atol=0, equal_nan=True)
    torch.testing.assert_close(every.to("wick").float().cpu(), wide, **exactly)
    torch.testing.assert_close(inputs.to("wick").to(dtype).cpu(), inputs.to(dtype), **exactly)


@pytest.mark.parametrize("dtype", dtype_params([torch.float32, torch.bool, DTYPES[-1]]))
def test_transfers_between_any_layouts(dtype):
    values = T((3, 4, 5)).make(dtype, torch.Generator().manual_seed(0))
    for source, target in itertools.product(LAYOUTS, LAYOUTS[:-1]):
        for here, there in [("cpu", "wick"), ("wick", "cpu")]:
            x = lay_out(values, source, here)[0]
            view, base = lay_out(torch.zeros_like(values), target, there)
            view.copy_(x)
            assert torch.equal(
                base.cpu(), lay_out(lay_out(values, source, "cpu")[0], target, "cpu")[1]
            )


def test_a_transfer_converts_and_is_done_with_its_source():
    parts = [torch.full((257,), i / 2).double().to("wick", torch.half, True) for i in range(32)]
    assert torch.stack(parts).to("cpu", torch.float64, True)[:, -1].tolist() == [
        i / 2 for i in range(32)
    ]
    assert torch.ones(3).pin_memory().is_pinned()


def test_interleaved_views_of_one_tensor():
    def shift(x):
        x[1:, ::2] += x[:-1, 1::2]
        return x

    on_both(shift, torch.arange(24.0).view(4, 6))


def test_lazy_conjugates_and_negatives():
    z = torch.randn(3, 3, dtype=torch.complex64, generator=torch.Generator().manual_seed(0))
    on_both(lambda z: z.conj().cpu().resolve_conj(), z)
    on_both(lambda z: z.conj() @ z.mH, z)
    on_both(lambda z: z.conj().imag.clone(), z)
    on_both(lambda z: z.clone().conj().addmm_(z, z).conj(), z)
    on_both(lambda z: z.clone().conj().copy_(z).conj(), z)


def test_a_failed_write_leaves_a_conjugate_view_alone():
    z = torch.tensor([[1 + 2j]], device="wick")
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        z.conj().addmm_(z, z.expand(2, 1))
    assert z.item() == 1 + 2j


def test_dtypes_that_wick_lacks_can_be_held_and_moved():
    x = torch.tensor([[1, 2], [3, 448]]).to(torch.float8_e4m3fn)
    assert x.to("wick").t().contiguous().float().tolist() == [[1, 3], [2, 448]]
    with pytest.raises(NotImplementedError, match="aten::add"):
        torch.ones(2, dtype=torch.uint16).to("wick") + 1


def test_storage_is_resized_saved_and_shared():
    x = torch.arange(6.0, device="wick")
    assert x.clone().resize_(2, 500)[0, :6].tolist() == x.tolist()
    file = io.BytesIO()
    torch.save([x, x[2:]], file)
    for whole, part in (torch.load(io.BytesIO(file.getvalue())), copy.deepcopy([x, x[2:]])):
        part += 10
        assert whole.device.type == "wick" and whole.tolist() == [0, 1, 12, 13, 14, 15]
    assert x[1:].data_ptr() == x.data_ptr() + 4 != x.clone()[1:].data_ptr()
    assert repr(x[:2]) == "tensor([0., 1.], device='wick:0')"


def test_storage_is_pickled_and_sliced():
    x = torch.arange(6.0, device="wick")
    twin = pickle.loads(pickle.dumps(x))
    assert twin.device.type == "wick" and twin.tolist() == x.tolist()
    assert pickle.loads(pickle.dumps(x[:0].clone())).shape == (0,)
    x.new_empty(0).set_(x.untyped_storage()[8:16]).neg_()
    assert x.tolist() == [0, 1, -2, -3, 4, 5]
    with pytest.raises(RuntimeError, match="misaligned"):
        x.new_empty(0).set_(x.untyped_storage()[2:6]).neg_()


def test_memory_is_counted_and_reused():
    torch.wick.empty_cache()
    torch.wick.reset_peak_memory_stats()
    before = torch.wick.memory_allocated()
    for _ in range(5):
        torch.empty(1 << 20, device="wick")
    assert torch.wick.memory_allocated() == torch.accelerator.memory_allocated() == before
    assert torch.wick.max_memory_allocated() == torch.wick.memory_reserved() == before + (4 << 20)
    torch.wick.empty_cache()
    assert torch.wick.memory_reserved() == before


def test_the_device_describes_itself():
    assert torch.wick.is_available() and torch.wick.current_device() == 0
    assert torch.wick.get_driver_name("wick:0") == DRIVER
    assert torch.accelerator.current_accelerator().type == "wick"
    with torch.wick.device(0), torch.inference_mode():
        assert torch.nn.Linear(2, 3).to("wick")(torch.ones(2, device="wick")).shape == (3,)


@pytest.mark.slow_to_compile
@torch.no_grad()
def test_a_padded_encoder_needs_no_nested_tensors():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model, x = torch.nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 5, 16)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    expected = model(x, src_key_padding_mask=padding)
    actual = model.to("wick")(x.to("wick"), src_key_padding_mask=padding.to("wick"))
    torch.testing.assert_close(actual.cpu()[~padding], expected[~padding])
