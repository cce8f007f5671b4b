"""PyTorch's own samples for its operators, run on wick and on PyTorch's CPU."""

import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch.testing._internal.common_methods_invocations import op_db

ENTRIES = {entry.full_name.replace("nn.functional.", "F."): entry for entry in op_db}
