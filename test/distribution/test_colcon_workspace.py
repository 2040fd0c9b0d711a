"""A clone in a user's src/ folder."""

import os
import sys
from pathlib import Path

import pytest

pytest.importorskip("colcon_ros", reason="needs colcon")

COLCON = (sys.executable, "-m", "colcon", "--log-base", os.devnull)


@pytest.fixture
def workspace(clone, tmp_path):
    clone(tmp_path / "src" / "uw_detector")
    return tmp_path


def test_finds_the_messages_when_linked_or_inside_but_never_our_vision_msgs(workspace, run):
    def packages(folder):
        return run(*COLCON, "list", "--names-only", cwd=folder).split()

    assert packages(workspace) == ["uw_detector"]
    (workspace / "src" / "uw_detector_msgs").symlink_to("uw_detector/uw_detector_msgs")
    assert packages(workspace) == ["uw_detector", "uw_detector_msgs"]
    assert packages(workspace / "src" / "uw_detector") == ["uw_detector", "uw_detector_msgs"]


@pytest.mark.parametrize("options", [[], ["--symlink-install"]], ids=["copied", "linked"])
def test_builds_and_installs_all_that_launch_needs(workspace, run, options):
    run(*COLCON, "build", *options, cwd=workspace)

    prefix, source = workspace / "install" / "uw_detector", workspace / "src" / "uw_detector"
    assert os.access(prefix / "lib" / "uw_detector" / "detector_node", os.X_OK)
    assert (prefix / "share/ament_index/resource_index/packages/uw_detector").is_file()
    for path in [*source.glob("launch/*.py"), *source.glob("config/*")]:
        copy = prefix / "share" / "uw_detector" / path.relative_to(source)
        assert copy.read_bytes() == path.read_bytes()

    program = (
        "from uw_detector.model.catalog import find_model; print(*find_model('blobs').values())"
    )
    script = f'source install/local_setup.bash; type -p uw-detector; {sys.executable} -c "$0"'
    command, model = map(Path, run("bash", "-c", script, program, cwd=workspace).splitlines())
    assert command.is_relative_to(prefix)
    assert model.is_relative_to(workspace)
