"""What `pip install` gives, built the long way: source archive first, then a wheel from that."""

import ast
import os
import sys
import tarfile
import zipfile
from importlib.metadata import distributions, packages_distributions
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import uw_detector
from uw_detector.errors import EXTRAS, PACKAGES

BUILD = "from setuptools import build_meta; build_meta.build_{}('dist')"


@pytest.fixture(scope="module")
def source(clone, tmp_path_factory):
    return clone(tmp_path_factory.mktemp("wheel") / "source")


@pytest.fixture(scope="module")
def installed(source, run):
    run(sys.executable, "-c", BUILD.format("sdist"), cwd=source)
    with tarfile.open(next(source.glob("dist/*.tar.gz"))) as archive:
        archive.extractall(source.parent / "archive", filter="data")
    (unpacked,) = (source.parent / "archive").iterdir()
    run(sys.executable, "-c", BUILD.format("wheel"), cwd=unpacked)
    with zipfile.ZipFile(next(unpacked.glob("dist/*.whl"))) as wheel:
        wheel.extractall(source.parent / "site")
    return source.parent / "site"


@pytest.fixture(scope="module")
def distribution(installed):
    return next(distributions(path=[str(installed)]))


def files_under(folder):
    return {
        os.path.relpath(f"{parent}/{name}", folder)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def imported_modules(source):
    names = set()
    for path in (source / "uw_detector").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"uw_detector"}


def requirements(distribution, extra):
    needs = map(Requirement, distribution.requires)
    environment = {"extra": extra, "platform_release": "6.8.0"}
    return {
        canonicalize_name(need.name)
        for need in needs
        if not need.marker or need.marker.evaluate(environment)
    }


def test_holds_every_file_of_the_package_and_the_weights_once(source, installed):
    assert files_under(installed / "uw_detector") == files_under(source / "uw_detector")
    assert list(installed.rglob("*.onnx")) == [installed / "uw_detector/models/blobs.onnx"]


def test_a_shipped_model_runs_outside_the_checkout_without_torch_or_ros(installed, run, tmp_path):
    image = np.zeros((360, 640, 3), np.uint8)
    image[96:128, 96:128] = 255
    cv2.imwrite(str(tmp_path / "frame.png"), image)
    program = (
        "import sys; sys.modules.update(torch=None, rclpy=None, onnx=None, matplotlib=None); "
        "from uw_detector.cli import main; sys.exit(main())"
    )
    arguments = ["detect", "frame.png", "--model", "blobs", "--csv", "found.csv"]
    environment = os.environ | {"PYTHONPATH": str(installed), "PYTHONDONTWRITEBYTECODE": "1"}
    run(sys.executable, "-c", program, *arguments, cwd=tmp_path, env=environment)
    assert "frame.png" in (tmp_path / "found.csv").read_text()


def test_entry_points_exist(distribution):
    assert {entry.name for entry in distribution.entry_points} == {"detector_node", "uw-detector"}
    assert all(callable(entry.load()) for entry in distribution.entry_points)


def test_versions_agree(distribution, repository):
    messages = ElementTree.parse(repository / "uw_detector_msgs" / "package.xml")
    assert distribution.version == uw_detector.__version__ == messages.findtext("version")


def test_the_extra_that_an_error_names_installs_the_missing_module(distribution):
    base = requirements(distribution, "")
    for module, extra in EXTRAS.items():
        package = canonicalize_name(PACKAGES.get(module, module))
        assert package in requirements(distribution, extra) - base, module


def test_every_import_is_declared(distribution, source):
    manifest = ElementTree.parse(source / "package.xml")
    declared = requirements(distribution, "all") | {
        canonicalize_name(entry.text) for entry in manifest.findall("exec_depend")
    }
    providers = packages_distributions() | {"cv2": ["opencv-python-headless"]}
    undeclared = {
        module
        for module in imported_modules(source)
        if declared.isdisjoint(map(canonicalize_name, [module, *providers.get(module, [])]))
    }
    # Optional messages, and Rockchip's tools, which have install steps of their own.
    assert undeclared <= {"uw_detector_msgs", "rknn", "rknnlite"}
