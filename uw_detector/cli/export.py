"""Turn trained weights into a file for a board: ONNX, int8 ONNX, or RKNN."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from uw_detector import options
from uw_detector.errors import UwDetectorError
from uw_detector.model import catalog
from uw_detector.model.info import HEADS
from uw_detector.support.files import refuse_existing

if TYPE_CHECKING:
    from uw_detector.support.arrays import Image

CALIBRATION_FRAMES = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a shipped model's name or a .safetensors file; for RKNN, its .onnx file")
    add("--format", choices=("onnx", "rknn"), default="onnx")
    add("--precision", choices=("fp32", "int8"), help="default: fp32; RKNN is always int8")
    add(
        "--data",
        type=Path,
        action="append",
        help="for int8: a data set, whose train split sets the ranges; repeat it for several",
    )
    add("--throughout", action="store_true", help="for int8: SiLU too, for ONNX Runtime's sake")
    add("--head", choices=HEADS, help="default: the one that scored better in training")
    add(
        "--input-size",
        type=int,
        help="for int8: the size to calibrate at, which RKNN then keeps (default: the model's)",
    )
    add("--out", type=Path, help="default: beside the weights, or here for a shipped model")
    add("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> None:
    from uw_detector.detector import check_input_size

    if args.input_size is not None:
        check_input_size(args.input_size)
    rknn, int8 = args.format == "rknn", args.precision == "int8"
    if args.throughout and (rknn or not int8):
        raise UwDetectorError("--throughout is for ONNX with --precision int8")
    kind = catalog.RKNN if rknn else catalog.ONNX_INT8 if int8 else catalog.ONNX
    source = catalog.find_file(args.model, catalog.ONNX if rknn else catalog.SAFETENSORS)
    folder = Path() if source.parent == catalog.SHIPPED_FOLDER else source.parent
    out = args.out or folder / f"{source.stem}{kind}"
    if out.suffix.lower() != f".{args.format}":
        raise UwDetectorError(f"the name of this export must end in .{args.format}, unlike {out}")
    refuse_existing(out, args.overwrite)
    (_to_rknn if rknn else _to_onnx)(args, source, out)
    print(f"Saved {out} ({out.stat().st_size / 1e6:.1f} MB)")


def _to_onnx(args: argparse.Namespace, source: Path, out: Path) -> None:
    from uw_detector.backends.weights import load_weights
    from uw_detector.export.int8 import export_int8
    from uw_detector.export.onnx_file import export_onnx

    network, info = load_weights(source)
    info = replace(info, head=args.head or info.head)
    if info.head not in network.head_names:
        raise UwDetectorError(f"{info.architecture} has no {info.head} head")
    if args.precision == "int8":
        size = args.input_size or info.input_size
        export_int8(network, info, out, calibration_frames(args.data, size), size, args.throughout)
        print("int8 can cost accuracy: compare it with the float model, using `evaluate`")
    else:
        print(f"The outputs differ from PyTorch's by {export_onnx(network, info, out):.2%}")


def _to_rknn(args: argparse.Namespace, source: Path, out: Path) -> None:
    if args.head or args.precision == "fp32":
        raise UwDetectorError("RKNN is always int8, and keeps the head of the ONNX file")
    from uw_detector.backends.rockchip_export import export_rknn, wide_shape

    stated = catalog.stated_in(source).get("input_size", options.DEFAULT_INPUT_SIZE)
    size = args.input_size or int(stated)
    export_rknn(source, out, calibration_frames(args.data, size), wide_shape(size))


def calibration_frames(sets: list[Path] | None, input_size: int) -> list[Image]:
    from uw_detector.datasets import load_dataset
    from uw_detector.imaging.files import read_image, shrunk

    if not sets:
        raise UwDetectorError("int8 needs frames to calibrate on: name a data set with --data")
    count = max(CALIBRATION_FRAMES // len(sets), 1)
    return [
        shrunk(read_image(sample.path), input_size)
        for samples in (load_dataset(path, "train").samples for path in sets)
        for sample in samples[:: max(len(samples) // count, 1)][:count]
    ]
