"""Rows that update an optimizer's or a loss scaler's state."""

ELSEWHERE = dict.fromkeys(
    """
    fused_adam_ fused_adamw_ fused_sgd_ fused_adagrad_
    amp_foreach_non_finite_check_and_unscale_ amp_update_scale_
    """.split(),
    "test_optimizers.py",
)
