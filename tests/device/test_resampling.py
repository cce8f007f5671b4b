"""Reading images between and beyond their pixels."""

from math import inf, nan

import pytest
import torch
import torch.nn.functional as F


def test_cubic_taps_far_beyond_the_border_still_sum_to_one():
    image = torch.full((1, 1, 4, 4), 3.0, device="wick")
    grid = torch.tensor([[[[-1e10, 0.2], [0.1, 1e8]]]], device="wick")
    found = F.grid_sample(image, grid, "bicubic", "border", align_corners=False)
    torch.testing.assert_close(found.cpu(), torch.full((1, 1, 1, 2), 3.0))


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
def test_a_plane_at_places_that_are_not_finite(mode, padding):
    image = torch.arange(1.0, 10).view(1, 1, 3, 3)
    grid = torch.tensor([[[[nan, 0], [0, nan], [inf, 0], [-inf, 0], [0.1, 0.2]]]])
    found = F.grid_sample(image.to("wick"), grid.to("wick"), mode, padding, align_corners=False)
    wanted = F.grid_sample(image, grid, mode, padding, align_corners=False)
    torch.testing.assert_close(found.cpu(), wanted, equal_nan=True)


def test_a_volume_with_a_border_reads_nan_as_minus_one():
    """So PyTorch's manual says. Its CPU takes the last pixel here, and the first in a plane."""
    volume, grid = torch.arange(27.0).view(1, 1, 3, 3, 3), torch.tensor([[[[[nan, 0.2, 0.5]]]]])
    found = F.grid_sample(volume.to("wick"), grid.to("wick"), "bilinear", "border", True)
    wanted = F.grid_sample(volume, grid.nan_to_num(-1), "bilinear", "border", True)
    torch.testing.assert_close(found.cpu(), wanted)
