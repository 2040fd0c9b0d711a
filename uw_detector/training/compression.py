"""The blocks and ringing of JPEG and of video, on any device."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 8
RGB_TO_YUV = ((0.299, 0.587, 0.114), (-0.169, -0.331, 0.5), (0.5, -0.419, -0.081))
FINEST_STEP, COARSEST_STEP = 0.01, 0.07  # of the lowest frequency, with pixels from 0 to 1


def compressed(rgb: Tensor, steps: Tensor) -> Tensor:
    """B x 3 x H x W, in whole blocks of 16 pixels. `steps` has each crop's coarseness."""
    to_yuv = rgb.new_tensor(RGB_TO_YUV)
    yuv = (to_yuv @ rgb.flatten(2)).view(rgb.shape)
    colour = _quantised(functional.avg_pool2d(yuv[:, 1:], 2), steps)
    yuv = torch.cat(
        [_quantised(yuv[:, :1], steps), functional.interpolate(colour, scale_factor=2)], 1
    )
    to_rgb: Tensor = torch.linalg.inv_ex(to_yuv).inverse
    return (to_rgb @ yuv.flatten(2)).view(rgb.shape).clamp_(0, 1)


def _quantised(planes: Tensor, steps: Tensor) -> Tensor:
    order = torch.arange(BLOCK, device=planes.device)
    cosines = functional.normalize(torch.cos(torch.pi / BLOCK * order[:, None] * (order + 0.5)))
    basis = torch.kron(cosines, cosines)
    table = steps[:, None, None, None, None] * (1 + (order[:, None] + order).flatten() / 2)
    blocks = planes.unfold(2, BLOCK, BLOCK).unfold(3, BLOCK, BLOCK)
    kept = (blocks.flatten(4) @ basis.T).div_(table).round_().mul_(table) @ basis
    return kept.view(blocks.shape).transpose(3, 4).reshape(planes.shape)
