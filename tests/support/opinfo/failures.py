"""What does not match PyTorch, each with its cause. Every case that is listed must fail."""

FAILURES = {}


def cause_of(name, check):
    return FAILURES.get((name, check))
