import os
import subprocess

import pytest


def run_script(command, venv, **variables):
    environment = os.environ | {"UW_DETECTOR_VENV": str(venv)} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("ros", "cause"), [("foxy", "give jazzy, kilted or"), ("/no/ros", "has no setup.bash")]
)
def test_a_wrong_ros_is_refused_in_one_line(repository, tmp_path, ros, cause):
    done = run_script([repository / "scripts/setup"], tmp_path, UW_DETECTOR_ROS=ros)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert cause in line


def test_two_releases_of_ros_are_never_mixed(repository, tmp_path):
    (tmp_path / "ros").write_text("jazzy\n")
    done = run_script([repository / "scripts/setup"], tmp_path, UW_DETECTOR_ROS="kilted")
    assert done.returncode == 1
    assert "was made for jazzy" in done.stderr


def test_env_before_setup_names_the_cure_and_leaves_the_shell_open(repository, tmp_path):
    done = run_script(["bash", "-c", 'source "$0"; echo $?', repository / "scripts/env"], tmp_path)
    assert done.stdout == "1\n"
    assert "scripts/setup" in done.stderr
