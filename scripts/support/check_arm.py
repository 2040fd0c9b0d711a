"""Checks that emulated processors find the same boxes as this one, from an installed wheel."""

from __future__ import annotations

import argparse
import json
import os
import site
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from box_gaps import box_gaps

from uw_detector import Detections, UwDetectorError
from uw_detector.datasets import load_dataset
from uw_detector.model import catalog

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("UW_DETECTOR_DATA", HERE.parents[2] / "shared" / "data"))
# Each core's part number and features. Only the first has dot-product instructions.
ARM = {
    "cortex-a76": ("0xd0b", "fp asimd atomics fphp asimdhp asimdrdm asimddp"),
    "cortex-a53": ("0xd03", "fp asimd"),
}
WITHOUT_VNNI = "Haswell"
PRECISIONS = {catalog.ONNX: "fp32", catalog.ONNX_INT8: "int8"}
MAX_PIXELS, MAX_SCORE = 1.0, 0.03
MIN_BOXES = 5


class Case(NamedTuple):
    model: str
    precision: str
    backend: str


def cases_for(processor: str, models: list[str]) -> list[Case]:
    files = [(m, PRECISIONS[k]) for m in models for k in catalog.find_model(m) if k in PRECISIONS]
    if processor in ARM:
        return [Case(*file, "onnx") for file in files]
    backends = ["onnx", "openvino"] if find_spec("openvino") else ["onnx"]
    return [Case(*file, backend) for file in files if file[1] == "int8" for backend in backends]


def describe_cores(root: Path, processor: str) -> None:
    """QEMU would show the guest this machine's cpuinfo, on which ONNX Runtime crashes."""
    part, features = ARM[processor]
    core = (
        f"Features\t: {features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        f"CPU variant\t: 0x0\nCPU part\t: {part}\nCPU revision\t: 0\n\n"
    )
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(
        "".join(f"processor\t: {index}\n{core}" for index in range(os.cpu_count() or 1))
    )


def detect(
    processor: str | None, cases: list[Case], frames: list[Path], args: argparse.Namespace
) -> dict[Case, list[Detections]]:
    """On this machine's own processor if none is named."""
    python, path = [sys.executable], [args.work / "package"]
    if processor in ARM:
        root = args.work / "root"
        describe_cores(root, processor)
        python = ["qemu-aarch64", "-cpu", processor, "-L", root, root / "usr/bin/python3", "-S"]
        path.append(args.work / "libraries")
    elif processor:
        # Without -S, the ROS wheels' start-up hook would restart Python outside the emulator.
        python = ["qemu-x86_64", "-cpu", f"{processor},check=off", *python, "-S"]
        path.extend(map(Path, site.getsitepackages()))
    # A lower threshold than is compared, so that a box on the line is in both lists.
    shared = {"device": "cpu", "input_size": args.input_size, "score_threshold": args.score / 2}
    job, result = args.work / "job.json", args.work / "result.json"
    detectors = [case._asdict() | shared for case in cases]
    job.write_text(json.dumps({"frames": frames, "detectors": detectors}, default=str))
    print(f"\n{processor or 'This machine'}: ", end="", flush=True)
    environment = {
        "ORT_DISABLE_TELEMETRY": "1",
        # Like with like: OpenVINO would use bfloat16 here, which no emulated processor has.
        "ONEDNN_MAX_CPU_ISA": "AVX512_CORE_VNNI",
        "PATH": os.environ["PATH"],
        "PYTHONPATH": os.pathsep.join(map(str, path)),
    }
    if status := subprocess.call(
        [*python, HERE / "detect_frames.py", job, result], env=environment
    ):
        raise UwDetectorError(f"the detector ended with status {status}")
    return {
        case: [Detections(*columns) for columns in found]
        for case, found in zip(cases, json.loads(result.read_text()), strict=True)
    }


def agree(case: Case, first: list[Detections], second: list[Detections], floor: float) -> bool:
    gaps = np.vstack([box_gaps(a, b, floor) for a, b in zip(first, second, strict=True)])
    boxes, (pixels, score) = len(gaps) // 2, gaps.max(axis=0, initial=0)
    if apart := (gaps > (MAX_PIXELS, MAX_SCORE)).any(axis=1).sum():
        verdict = f"{apart / len(gaps):.0%} DIFFER"
    else:
        verdict = "same" if boxes >= MIN_BOXES else "TOO FEW BOXES"
    print(f"  {' '.join(case)}: {verdict} ({boxes} boxes, {pixels:.3f} px, score {score:.4f})")
    return verdict == "same"


def main() -> None:
    processors = [*ARM, WITHOUT_VNNI]
    parser = argparse.ArgumentParser("scripts/check-arm", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="names or ONNX files (default: all that ship)")
    add("--cpu", action="append", choices=processors, help="default: all; Haswell runs only int8")
    add("--data", type=Path, default=DATA / "urpc", help="a data set with a val split")
    add("--frames", type=int, default=2, help="default: %(default)s")
    add("--input-size", type=int, default=416, help="default: %(default)s")
    add("--score", type=float, default=0.3, help="the lowest compared (default: %(default)s)")
    add("--work", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    models = args.models or catalog.shipped_models()
    plan = {name: cases_for(name, models) for name in args.cpu or processors}
    every = list(dict.fromkeys(case for cases in plan.values() for case in cases))
    if not every:
        raise UwDetectorError("none of these models has a file to run on these processors")
    # An emulated frame is dear, so take those with the most to find.
    samples = sorted(load_dataset(args.data, "val").samples, key=lambda sample: -len(sample.truth))
    frames = [sample.path for sample in samples[: args.frames]]
    wanted = detect(None, every, frames, args)
    passed = [
        agree(case, wanted[case], found, args.score)
        for processor, cases in plan.items()
        if cases
        for case, found in detect(processor, cases, frames, args).items()
    ]
    if not all(passed):
        raise UwDetectorError(f"{passed.count(False)} of {len(passed)} comparisons failed")


if __name__ == "__main__":
    try:
        main()
    except UwDetectorError as error:
        sys.exit(f"scripts/check-arm: {error}")
