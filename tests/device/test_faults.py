"""Kinds of fault that users have reported against other backends."""

import pytest
import torch
from support import fault_cases

CASES = [name for name in vars(fault_cases) if name.startswith("case_")]
QUICK = {"case_grad_scaler_step", "case_embedding_index_past_end"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow_to_compile) for n in CASES],
)
def test_a_reported_fault(name):
    case = getattr(fault_cases, name)
    if name in fault_cases.RAISES:
        with pytest.raises(Exception) as expected:
            case("cpu")
        with pytest.raises(expected.type):
            case("wick")
        return
    tolerances = dict(rtol=0, atol=0) if name in fault_cases.EXACT else {}
    torch.testing.assert_close(
        case("wick"), case("cpu"), check_device=False, equal_nan=True, **tolerances
    )
