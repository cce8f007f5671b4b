"""The functions that an AOTInductor model calls, for the device that the driver stands for."""

import ctypes as c

import pytest
import torch
import torch.nn.functional as F
from support import dtype_params, name_of, shim
from support.layouts import T, significant_strides
from support.samples import SAMPLES, STRIDES_ARE_OPEN
from support.samples.common import DEVICE, fits_schema
from support.shim import FALLBACKS, Handle, array, maybe, put
from support.table import OVERLOADS
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map

pytestmark = pytest.mark.skipif(not shim.DEVICE, reason="PyTorch has no such device")

aten = torch.ops.aten
BY_NAME = {overload.name: overload for overload in OVERLOADS}
FLOATS = dtype_params([torch.float32, torch.float16, torch.bfloat16])
TOLERANCE = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}

# The rest of their results are only for their own gradients.
BY_FIRST_RESULT = {"embedding_bag_forward": ("embedding_bag", 1), "fused_rms_norm": ("rms_norm", 1)}


def pass_as(kind, value):
    """The C arguments for one of ATen's, which is a handle by now if it was a tensor."""
    if kind in ("DIMS", "BOOLS"):
        values = value if isinstance(value, list | tuple) else [value]
        return array(values, c.c_int64 if kind == "DIMS" else c.c_int32), len(values)
    if kind in ("MAYBE_DIMS", "MAYBE_FLOATS"):
        values = array(value or [], c.c_int64 if kind == "MAYBE_DIMS" else c.c_double)
        return None if value is None else c.pointer(c.cast(values, c.c_void_p)), len(values)
    if kind == "GENERATOR":
        return (None,)
    if kind == "TENSORS":
        return array(value, c.c_void_p), len(value)
    if kind == "INDICES":
        return array([maybe(x, Handle) for x in value], c.POINTER(Handle)), len(value)
    if kind == "DEVICE":
        return maybe(shim.constant(f"device_type_{shim.DEVICE}"), c.c_int32), 0
    if isinstance(value, torch.dtype):
        value = shim.constant(f"dtype_{name_of(value)}")
    if kind in ("FLOAT", "FACTOR"):
        return (c.c_double(value),)
    value = value.encode() if isinstance(value, str) else value
    optional = dict(TENSOR=Handle, INT=c.c_int64, FLOAT=c.c_double, STRING=c.c_char_p)
    if kind.startswith("MAYBE_"):
        return (maybe(value, optional.get(kind.removeprefix("MAYBE_"), c.c_int32)),)
    return (value,)


def fall_back(name, arguments, out_like=None):
    """Gives the handles of the results, or of what was written."""
    overload, parameters = FALLBACKS[name]
    given = {a.name: a.default_value for a in BY_NAME[overload].schema.arguments}
    given |= tree_map(lambda x: put(x) if isinstance(x, torch.Tensor) else x, arguments)
    given.setdefault("grad_output", given.get("grad"))  # as torch 2.11 calls it
    words, results = [], []
    for kind, parameter in parameters:
        if kind in ("OUT", "RESULT"):
            results.append(put(torch.ones_like(out_like)) if kind == "OUT" else Handle())
            words.append(results[-1] if kind == "OUT" else c.byref(results[-1]))
        else:
            words += pass_as(kind, given[parameter])
    shim.call(f"{shim.DEVICE}_{name}", *words)
    return results or [given["self"]]


def assert_holds(handle, expected, has_its_strides=True):
    tolerance = TOLERANCE.get(expected.dtype, 1e-4)
    found = handle.read()
    assert_close(found, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    if has_its_strides and expected.numel():
        laid_out = torch.empty_strided(expected.shape, handle.strides(), device="meta")
        assert significant_strides(laid_out) == significant_strides(expected)


def cases(name, dtype):
    """The op table's samples that PyTorch accepts and that the C types can carry."""
    overload = BY_NAME[FALLBACKS[name][0]]
    kinds = {parameter: kind for kind, parameter in FALLBACKS[name][1]}
    generator = torch.Generator().manual_seed(0)
    row, count = BY_FIRST_RESULT.get(overload.row, (overload.row, overload.result_count))
    for sample in SAMPLES[row]:
        sample = dict(weight=None, eps=None) | sample if row == "rms_norm" else sample
        if row == "rms_norm" and sample["input"].shape[-1:] != tuple(sample["normalized_shape"]):
            continue
        if not fits_schema(sample, overload.schema) or "memory_format" in sample:
            continue
        made = tree_map(lambda x: x.make(dtype, generator) if isinstance(x, T) else x, sample)
        if any(isinstance(x, complex) or x is DEVICE for x in tree_leaves(made)):
            continue
        made = {n: float(x) if kinds.get(n) == "FLOAT" else x for n, x in made.items()}
        function = overload.aten.overloadpacket if overload.form == "out" else overload.aten
        copies = tree_map(lambda x: x.clone() if isinstance(x, torch.Tensor) else x, made)
        try:
            yield made, tree_leaves(function(**copies))[:count]
        except (RuntimeError, IndexError, ValueError):
            continue


def check_fallback(name, dtype):
    samples = list(cases(name, dtype))
    assert samples
    for arguments, expected in samples:
        results = fall_back(name, arguments, expected[0])
        row = BY_NAME[FALLBACKS[name][0]].row
        for handle, x in zip(results, expected, strict=False):
            if x is not None:
                assert_holds(handle, x, row not in STRIDES_ARE_OPEN)


PRODUCTS = ["mm_out", "addmm_out", "bmm_out", "convolution"]
RANDOM = [name for name in FALLBACKS if name.startswith(("rand", "bernoulli", "native_dropout"))]
APART = [
    "_thnn_fused_lstm_cell",
    "_embedding_bag_dense_backward",
    "_embedding_bag_per_sample_weights_backward",
]
OF_COMPLEX = ["_fft_c2c", "view_as_real"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_matches(name, dtype):
    check_fallback(name, dtype)


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize("name", [n for n in FALLBACKS if n not in PRODUCTS + RANDOM + APART])
def test_a_fallback_matches(name):
    dtype = torch.int64 if name == "gcd" else torch.float32
    check_fallback(name, torch.complex64 if name in OF_COMPLEX else dtype)


@pytest.mark.slow_to_emulate
def test_an_lstm_cell_matches():
    gates, state = torch.randn(2, 3, 8), torch.randn(3, 2)
    found = fall_back(APART[0], dict(input_gates=gates[0], hidden_gates=gates[1], cx=state))
    admit, keep, fresh, show = gates.sum(0).chunk(4, 1)
    cell = keep.sigmoid() * state + admit.sigmoid() * fresh.tanh()
    assert_holds(found[0], show.sigmoid() * cell.tanh())
    assert_holds(found[1], cell)


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize("name", APART[1:])
def test_the_gradients_of_bags_match(name):
    bags, sizes = torch.tensor([0, 0, 1]), torch.tensor([2, 1])
    offered = dict(
        grad=torch.randn(2, 4), weight=torch.randn(5, 4), indices=torch.tensor([4, 1, 4])
    )
    offered |= dict(offsets=torch.tensor([0, 2]), offset2bag=bags, bag_size=sizes, mode=0)
    offered |= dict(maximum_indices=sizes, num_weights=5, scale_grad_by_freq=False)
    overload = BY_NAME[name]
    arguments = {a.name: offered.get(a.name, a.default_value) for a in overload.schema.arguments}
    assert_holds(fall_back(name, arguments)[0], overload.aten(**arguments))


@pytest.mark.slow_to_emulate
@pytest.mark.parametrize("name", RANDOM)
def test_a_random_fallback_has_its_form_and_varies(name):
    offered = dict(
        size=[40],
        low=3,
        high=900,
        n=40,
        self=torch.ones(40),
        input=torch.ones(40),
        p=torch.full((40,), 0.5) if name.endswith("Tensor") else 0.5,
        train=True,
    )
    overload = BY_NAME[FALLBACKS[name][0]]
    arguments = {a.name: offered[a.name] for a in overload.schema.arguments if a.name in offered}
    expected = tree_leaves(overload.aten(**arguments))[0]
    first, second = (fall_back(name, arguments)[0].read() for _ in range(2))
    assert (first.shape, first.dtype) == (expected.shape, expected.dtype)
    assert not torch.equal(first, second)


@pytest.mark.parametrize("formats", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_convolution_has_the_strides_that_inductor_expects(formats):
    choices = torch.contiguous_format, torch.channels_last
    x, weight = (torch.randn(4, 4, 3, 3).to(memory_format=choices[i]) for i in formats)
    window = dict(stride=[1, 1], padding=[1, 1], dilation=[1, 1], output_padding=[0, 0])
    arguments = dict(input=x, weight=weight, bias=None, transposed=False, groups=1, **window)
    (result,) = fall_back("convolution", arguments)
    assert_holds(
        result, aten.convolution(**arguments).contiguous(memory_format=choices[any(formats)])
    )


def test_an_out_of_the_wrong_shape_is_an_error():
    with pytest.raises(RuntimeError, match="does not have the result's sizes"):
        fall_back("mm_out", dict(self=torch.ones(2, 3), mat2=torch.ones(3, 2)), torch.ones(3, 2))


# Each one's arguments after the value, and how many results it has.
ATTENTIONS = {
    "cpu__scaled_dot_product_flash_attention_for_cpu": ("dropout causal mask scale", 2),
    "cuda__scaled_dot_product_efficient_attention": ("mask no dropout causal scale", 4),
    "cuda__scaled_dot_product_cudnn_attention": ("mask no dropout causal no scale", 9),
    "cuda__scaled_dot_product_flash_attention": ("dropout causal no scale", 9),
    "mps__scaled_dot_product_attention_math_for_mps": ("mask dropout causal none scale", 2),
}


def attend(name, operands, **given):
    """The results' handles. All but the two lengths are tensors."""
    parameters, count = ATTENTIONS[name]
    mask, scale = given.get("mask"), maybe(given["scale"], c.c_double)
    words = dict(no=0, none=None, dropout=c.c_double(0), causal=int(given["causal"]), scale=scale)
    words["mask"] = maybe(None if mask is None else put(mask), Handle)
    results = [c.c_int64() if i in (4, 5) else Handle() for i in range(count)]
    places = [None if count == 9 and i in (2, 3) else c.byref(x) for i, x in enumerate(results)]
    shim.call(name, *map(put, operands), *map(words.get, parameters.split()), *places)
    assert results[-1].value, "a result after one that is None was left unset"
    return results


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (2, 0, 1, 3)])
@pytest.mark.parametrize("name", ATTENTIONS)
def test_an_attention_matches_with_its_own_strides(name, order, dtype):
    """They take tensors of any device, so each driver tests them all."""
    q, k, v = (torch.empty_permuted((2, 3, n, 16), order).normal_().to(dtype) for n in (5, 7, 7))
    parameters = ATTENTIONS[name][0].split()
    is_flash = "mask" not in parameters
    mask = None if is_flash else torch.randn(2, 3, 5, 7).to(dtype)
    metas = [x.to("meta") for x in (q, k, v)]
    required = (None, False) if "no" in parameters and not is_flash else ()
    form = getattr(aten, name.partition("_")[2])(*metas, *required)[0]
    for causal in (False, True):
        seen = torch.ones(5, 7).tril(2 if is_flash else 0).log() if causal else mask
        wide = [None if x is None else x.float() for x in (q, k, v, seen)]
        expected = F.scaled_dot_product_attention(*wide, scale=0.3)
        results = attend(name, (q, k, v), mask=None if causal else mask, causal=causal, scale=0.3)
        assert_holds(results[0], torch.empty_like(form, device="cpu").copy_(expected))
        if name.startswith("mps"):
            assert_holds(results[1], (wide[0] @ wide[1].mT * 0.3 + wide[3]).softmax(-1).to(dtype))
        else:
            with pytest.raises(RuntimeError, match="computes only the first"):
                results[1].read()


def test_views_and_clones_keep_their_place_and_strides():
    x = torch.arange(24.0)
    part = shim.made_by("_reinterpret_tensor", put(x), 1, array([20]), array([1]), 2)
    view = shim.made_by("_reinterpret_tensor", part, 2, array([2, 3]), array([1, 5]), 1)
    expected = x.as_strided((2, 3), (1, 5), 3)
    assert view.get("storage_offset") == 3
    assert_holds(view, expected)
    clone = shim.made_by("clone_preserve_strides", view)
    shim.call("zero_", view)
    assert_holds(clone, expected)
    assert_holds(shim.made_by("clone", clone), expected.clone())
    with pytest.raises(RuntimeError, match="out of bounds"):
        shim.made_by("_reinterpret_tensor", part, 1, array([23]), array([1]), 0)


def test_items_go_in_and_out():
    value = c.c_int64()
    shim.call("item_int64", put(torch.tensor([2**40 + 1])), c.byref(value))
    assert value.value == 2**40 + 1
    assert shim.made_by("scalar_to_tensor_float64", c.c_double(0.1)).read().item() == 0.1


def test_index_put_out_takes_absent_indices():
    x, index, values = torch.zeros(2, 3), torch.tensor([2, 0]), torch.randn(2, 2)
    target, held = put(x), put(index)
    shim.call("index_put_out", target, target, array([None, held], c.c_void_p), 2, put(values), 0)
    x[:, index] = values
    assert_holds(target, x)
