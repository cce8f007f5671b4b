"""Whether numbers follow a distribution."""

import math

import torch


def assert_distribution(x, cdf):
    """Kolmogorov's test, with room for the steps of a half dtype."""
    values = x.cpu().double().flatten().sort().values
    distance = (cdf(values) - torch.linspace(0, 1, len(values))).abs().max()
    assert distance < 2 / math.sqrt(len(values)) + torch.finfo(x.dtype).eps
