"""The named architectures: each paper's switches over its baseline."""

from __future__ import annotations

from torch import nn

from uw_detector.errors import UwDetectorError
from uw_detector.model.architecture_names import ARCHITECTURES
from uw_detector.nets import yolo_blocks as blocks
from uw_detector.nets.backbones import yolo_backbone
from uw_detector.nets.eds_block import EDSBlock
from uw_detector.nets.ema_attention import EMAAttention
from uw_detector.nets.head import Head, dense_class_tower, separable_class_tower
from uw_detector.nets.layers import PerLevel
from uw_detector.nets.masm import masm_bottleneck
from uw_detector.nets.mbf_down import MBFDown
from uw_detector.nets.necks import BiFPN, PathAggregation
from uw_detector.nets.network import Network
from uw_detector.nets.rtra import RTRA
from uw_detector.nets.swift import swift


def build_network(name: str, classes: int) -> Network:
    if name not in ARCHITECTURES:
        known = ", ".join(ARCHITECTURES)
        raise UwDetectorError(f"unknown architecture {name!r}: choose from {known}")
    base, switches = ARCHITECTURES[name]
    if base == "swift":
        return swift(classes, "lite" in switches)
    return (_yolov8n if base == "YOLOv8n" else _yolov10n)(classes, switches)


def _yolov10n(classes: int, switches: tuple[str, ...]) -> Network:
    def attention(channels: int) -> list[nn.Module]:
        return [EMAAttention(channels)] if "EMA" in switches else []

    downsamplers = (blocks.strided_conv, blocks.strided_conv, blocks.sc_down, blocks.sc_down)
    backbone = yolo_backbone(downsamplers, blocks.PSA(256), *attention(256))
    unit = masm_bottleneck if "S_C2f" in switches else blocks.bottleneck
    neck = (
        BiFPN(unit, blocks.compact_inverted_block, *attention(64))
        if "BiFPN" in switches
        else PathAggregation(unit, blocks.compact_inverted_block, downsamplers[1:3], *attention(64))
    )
    head = Head(neck.widths, classes, separable_class_tower)
    return Network(backbone, neck, head, one_to_one=True)


def _yolov8n(classes: int, switches: tuple[str, ...]) -> Network:
    down: blocks.Downsampler = MBFDown if "MBFDown" in switches else blocks.strided_conv
    backbone = yolo_backbone([down] * 4, *([RTRA(256)] if "RTRA" in switches else []))
    neck = nn.Sequential(PathAggregation(blocks.bottleneck, blocks.bottleneck, [down] * 2))
    widths: tuple[int, ...] = PathAggregation.widths
    if "RTRA" in switches:
        neck.append(PerLevel(RTRA(width) for width in widths))
    if "EDSHead" in switches:
        neck.append(block := EDSBlock(widths))
        widths = block.widths
    return Network(backbone, neck, Head(widths, classes, dense_class_tower))
