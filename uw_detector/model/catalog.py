"""From a model's name or path to its files."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from uw_detector.errors import UwDetectorError
from uw_detector.model.info import METADATA_KEY

SHIPPED_FOLDER = Path(__file__).parents[1] / "models"
ONNX, ONNX_INT8, SAFETENSORS, RKNN = KINDS = (".onnx", ".int8.onnx", ".safetensors", ".rknn")
# Our entry among an ONNX file's metadata. No runtime gives it without loading the whole model.
ONNX_ENTRY = re.compile(METADATA_KEY.encode() + rb"\x12[\x80-\xff]*[\0-\x7f](?=\{)")


def shipped_models() -> list[str]:
    return sorted({path.name.partition(".")[0] for path in SHIPPED_FOLDER.glob(f"*{ONNX}")})


def stated_in(onnx_file: Path) -> dict[str, Any]:
    """Its `precision` and, if it is one of ours, the rest of its metadata."""
    content = onnx_file.read_bytes()
    if entry := ONNX_ENTRY.search(content, max(content.rfind(METADATA_KEY.encode() + b"\x12"), 0)):
        with suppress(ValueError):  # loading it tells of the damage
            return dict(json.JSONDecoder().raw_decode(content[entry.end() :].decode("latin-1"))[0])
    return {"precision": "int8" if b"QuantizeLinear" in content else "float"}


def find_model(model: str | Path) -> dict[str, Path]:
    """The model's files by kind. A name gives all that ship; a path gives that file alone."""
    text = str(model).strip()
    if text.lower() in shipped_models():
        files = {kind: SHIPPED_FOLDER / f"{text.lower()}{kind}" for kind in KINDS}
        return {kind: path for kind, path in files.items() if path.is_file()}
    path = Path(text).expanduser()
    kind = path.suffix.lower()
    if kind in (".pt", ".pth"):
        raise UwDetectorError(
            f"{path} is a pickle, which can run code when opened: export it first, "
            f"with `yolo export model={path.name} format=onnx`, and give the .onnx file"
        )
    if kind not in KINDS:
        raise UwDetectorError(
            f"unknown model {text!r}: give one of {', '.join(shipped_models())}, "
            f"or the path of an {ONNX}, {SAFETENSORS} or {RKNN} file"
        )
    if not path.is_file():
        raise UwDetectorError(f"the model file {path} does not exist")
    return {
        ONNX_INT8 if kind == ONNX and stated_in(path).get("precision") == "int8" else kind: path
    }


def find_file(model: str | Path, kind: str) -> Path:
    files = find_model(model)
    if kind not in files:
        raise UwDetectorError(f"this needs the model's {kind} file, not {model}")
    return files[kind]
