"""Valid arguments for the rows that have no samples, sparse ones, and programs, for calls.py.

Nothing is compared with PyTorch, so one well-conditioned matrix serves for most tensors.
"""

import torch

from support.exports import Function, cached, llm_archive, save_plainly
from support.samples import SAMPLES

MATRIX = torch.eye(4) / 2 + 0.125
ROW, ONE = MATRIX[0], torch.tensor(1.0)
PLACES = torch.tensor([0, 1, 3, 1])
SPARSE = torch.sparse_coo_tensor(torch.stack([PLACES, PLACES]), ROW, (4, 4), check_invariants=True)


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype)


BY_KIND = dict(TENSOR=MATRIX, TENSORS=[MATRIX] * 2, INT=1, FLOAT=0.5, BOOL=True, DIMS=[4, 4])
BY_KIND |= dict(SCALAR=1, DTYPE=torch.float32)
BY_NAME = dict(
    **dict.fromkeys("running_mean running_var tau q proj_bias ffn_bias_1 ffn_bias_2".split(), ROW),
    **dict.fromkeys("norm_weight_1 norm_weight_2 norm_bias_1 norm_bias_2".split(), ROW),
    **dict.fromkeys("found_inf inv_scale lr".split(), ONE),
    **dict.fromkeys("indices offset2bag maximum_indices".split(), PLACES),
    **dict.fromkeys("g saved_g saved_norms".split(), ones(4, 1)),
    **dict.fromkeys("query key value src".split(), ones(1, 4, 4)),
    **dict.fromkeys("input_gates hidden_gates".split(), ones(4, 16)),
    **dict(N=4, C=4, num_weights=4, embed_dim=4, high=9, row=4, col=4, blank=0, mode=0),
    **dict(qkv_weight=ones(12, 4), qkv_bias=ones(12), state_steps=[ONE] * 2, bins=[PLACES[:3] / 3]),
    **dict(log_probs=-ones(4, 1, 3), input_lengths=[4], targets=PLACES[None, 1:2]),
    **dict(target_lengths=[1], neg_log_likelihood=ones(1), log_alpha=-ones(1, 4, 3)),
    **dict(offsets=PLACES[:2], bag_size=PLACES + 1, pivots=ones(4, dtype=torch.int32).cumsum_(0)),
    **dict(values=ones(4, 32, dtype=torch.int8), scales=ROW, columns=4, mask=SPARSE),
    **dict(normalized_shape=[4], output_mask=[True] * 3, rstd=ones(4, 1)),
)
_LENGTHS = dict(input_lengths=torch.tensor([4]), target_lengths=torch.tensor([1]))
_STATISTICS = dict(weight=ROW, save_mean=ROW, save_invstd=ROW, save_var=ROW)
BY_ROW = {
    "amp_update_scale_": dict(self=ONE, growth_tracker=ones(dtype=torch.int32)),
    "batch_norm_backward": _STATISTICS,
    "batch_norm_no_update": dict(running_mean=ROW, running_var=ROW),
    "ctc_loss_backward": dict(grad=ones(1)),
    "ctc_loss_backward_tensor": dict(grad=ones(1), **_LENGTHS),
    "ctc_loss_tensor": _LENGTHS,
    "fused_rms_norm_backward": dict(weight=ROW, output_mask=[True] * 2),
    "glu_backward_jvp": dict(grad_glu=ones(4, 2), dgrad_glu=ones(4, 2)),
    "expand_as": {},
    "gru_cell": dict(input_gates=ones(4, 12), hidden_gates=ones(4, 12)),
    "gru_cell_backward": dict(workspace=ones(4, 20)),
    "histogramdd": dict(self=MATRIX[:, :1]),
    "lstm_cell_backward": dict(grad_hy=MATRIX, workspace=ones(4, 16)),
    "multilabel_margin_loss_backward": dict(grad_output=ONE, target=PLACES.repeat(4, 1)),
    "native_batch_norm_backward": _STATISTICS,
    "native_group_norm_backward": dict(weight=ROW, mean=ones(4, 1)),
    "native_layer_norm_backward": dict(weight=ROW, bias=ROW, mean=ones(4, 1)),
    "normal": dict(std=MATRIX),
    "t": {},
    "weight_norm_interface_backward": dict(dim=0),
}

_SPARSE_SELF = """
    coalesce to_dense sparse_broadcast_to to_copy zero_ neg conj_physical sqrt mul div floor_divide
    pow sum mm
"""
SPARSE_BY_ROW = {row: dict(self=SPARSE, other=2, exponent=2) for row in _SPARSE_SELF.split()} | {
    "add": dict(self=SPARSE, other=SPARSE),
    "addmm": dict(mat1=SPARSE),
    "addmv": dict(self=ROW, mat=SPARSE, vec=ROW),
    "bmm": dict(self=SPARSE[None], mat2=MATRIX[None]),
    "copy_": dict(self=SPARSE, src=SPARSE),
    "index_select": dict(self=SPARSE, index=PLACES),
    "permute": dict(self=SPARSE, dims=[1, 0]),
    "sparse_sum": dict(self=SPARSE, dim=[0]),
    "sub": dict(other=SPARSE),
    "transpose": dict(self=SPARSE, dim0=0),
    "unsqueeze": dict(self=SPARSE),
}


def more_samples(row, overload):
    usual = {
        name: BY_NAME.get(name, BY_KIND.get(kind))
        for name, (kind, default) in overload.arguments.items()
        if default is None
    }
    if row in SPARSE_BY_ROW:
        return [usual | SPARSE_BY_ROW[row]]
    return [usual | BY_ROW.get(row, {})] if row in BY_ROW or row not in SAMPLES else []


def _decoder():
    return llm_archive(), [PLACES[None, :2], PLACES[:2]]


def _branching():
    """Its values decide what runs, and on which sizes."""

    def function(x):
        y = torch.cond(x.sum() > 0, lambda x: (x @ x).relu(), lambda x: x.sin(), (x,))
        return y[y > 0.25].exp().sum(), y.softmax(-1)

    def write(path):
        save_plainly(Function(function), (MATRIX,), path)

    return cached("branching.pt2", write), [MATRIX]


PROGRAMS = [_decoder, _branching]
