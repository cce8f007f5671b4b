"""Reading images between and beyond their pixels."""

import torch
import torch.nn.functional as F


def test_cubic_taps_far_beyond_the_border_still_sum_to_one():
    image = torch.full((1, 1, 4, 4), 3.0, device="wick")
    grid = torch.tensor([[[[-1e10, 0.2], [0.1, 1e8]]]], device="wick")
    found = F.grid_sample(image, grid, "bicubic", "border", align_corners=False)
    torch.testing.assert_close(found.cpu(), torch.full((1, 1, 1, 2), 3.0))
