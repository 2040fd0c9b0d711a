"""From a model's name or path to its files."""

from __future__ import annotations

from pathlib import Path

from uw_detector.errors import UwDetectorError

SHIPPED_FOLDER = Path(__file__).parent / "models"
ONNX, ONNX_INT8, SAFETENSORS, RKNN = KINDS = (".onnx", ".int8.onnx", ".safetensors", ".rknn")


def shipped_models() -> list[str]:
    return sorted({path.name.partition(".")[0] for path in SHIPPED_FOLDER.glob(f"*{ONNX}")})


def kind_of(path: Path) -> str:
    return ONNX_INT8 if path.name.lower().endswith(ONNX_INT8) else path.suffix.lower()


def find_model(model: str | Path) -> dict[str, Path]:
    """The model's files by kind. A name gives all that ship; a path gives that file alone."""
    text = str(model).strip()
    if text.lower() in shipped_models():
        files = {kind: SHIPPED_FOLDER / f"{text.lower()}{kind}" for kind in KINDS}
        return {kind: path for kind, path in files.items() if path.is_file()}
    path = Path(text).expanduser()
    kind = kind_of(path)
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
    return {kind: path}


def find_file(model: str | Path, kind: str) -> Path:
    files = find_model(model)
    if kind not in files:
        raise UwDetectorError(f"this needs the model's {kind} file, not {model}")
    return files[kind]
