"""Draws planned mosaics: RGB in [0, 1], B x 3 x size x size, and a mask of what frames cover."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from torch import Tensor

from uw_detector.support.arrays import Array
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.mosaic import Plan, tile_bounds


def warp_tiles(bank: FrameBank, plan: Plan, size: int) -> tuple[Tensor, Tensor]:
    """Tile by tile, which is fastest on a CPU."""
    bgr = np.zeros((len(plan.seams), size, size, 3), np.uint8)
    covered = np.zeros((len(plan.seams), 1, size, size), bool)
    corners = plan.shifts, plan.shifts + bank.sizes[plan.frames] * plan.scales
    starts, ends = np.sort(corners, axis=0).round().astype(int).clip(*tile_bounds(plan.seams, size))
    # OpenCV counts from the middle of the first pixel.
    shifts = plan.shifts + (plan.scales - 1) / 2 - starts
    for tile in zip(*(ends > starts).all(2).nonzero(), strict=True):
        crop, (left, top), (right, bottom) = tile[0], starts[tile], ends[tile]
        bgr[crop, top:bottom, left:right] = cv2.warpAffine(
            bank.frame(plan.frames[tile]),
            np.column_stack([np.diag(plan.scales[tile]), shifts[tile]]),
            (right - left, bottom - top),
            borderMode=cv2.BORDER_REPLICATE,
        )
        covered[crop, 0, top:bottom, left:right] = True
    rgb = torch.stack(torch.from_numpy(bgr).unbind(3)[::-1], dim=1)
    return rgb.float().div_(255), torch.from_numpy(covered)


def gather_tables(bank: FrameBank, plan: Plan) -> tuple[Array, Array, Array]:
    """The plan as `gather_pixels` takes it."""
    geometry = np.concatenate([plan.scales, plan.shifts, bank.sizes[plan.frames]], axis=2)
    return plan.seams, geometry.astype(np.float32), bank.first_pixel[plan.frames]


def gather_pixels(
    pixels: Tensor, size: int, seams: Tensor, geometry: Tensor, first_pixel: Tensor
) -> tuple[Tensor, Tensor]:
    """The whole batch at once, which is fastest on a GPU."""
    centres = torch.arange(size, device=pixels.device) + 0.5
    right = centres > seams[:, 0, None, None]
    lower = centres[:, None] > seams[:, 1, None, None]

    def per_pixel(per_tile: Tensor) -> Tensor:
        a, b, c, d = per_tile[..., None, None].unbind(1)
        return torch.where(lower, torch.where(right, d, c), torch.where(right, b, a))

    scale_x, scale_y, shift_x, shift_y, width, height = map(per_pixel, geometry.unbind(2))
    x, y = (centres - shift_x) / scale_x, (centres[:, None] - shift_y) / scale_y
    covered = (x >= 0) & (x <= width) & (y >= 0) & (y <= height)
    x, y = (x - 0.5).clamp(min=0).minimum(width - 1), (y - 0.5).clamp(min=0).minimum(height - 1)
    first, row_length = per_pixel(first_pixel), width.long()
    columns = x.long(), x.ceil().long()

    def along_row(row: Tensor) -> Tensor:
        start = first + row.long() * row_length
        before, after = (pixels.index_select(0, (start + c).flatten()).float() for c in columns)
        return before.lerp(after, x.frac().reshape(-1, 1))

    bgr = along_row(y).lerp(along_row(y.ceil()), y.frac().reshape(-1, 1)).reshape(*x.shape, 3)
    return torch.stack(bgr.unbind(3)[::-1], dim=1) / 255, covered[:, None]
