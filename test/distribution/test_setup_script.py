import os
import shutil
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


@pytest.fixture
def bare(tmp_path):
    """A machine with the shell's tools and a Python that is too new."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for tool in ("bash", "cat", "dirname", "flock", "mkdir", "realpath", "rm", "uname"):
        (folder / tool).symlink_to(shutil.which(tool))
    write_python(folder / "python3", "exit 1")
    return {"PATH": str(folder), "HOME": str(tmp_path), "PYENV_ROOT": "", "PYTHON": ""}


def write_python(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_a_missing_python_is_named_in_one_line(repository, tmp_path, bare):
    done = run_script([repository / "scripts/setup"], tmp_path, UW_DETECTOR_ROS="jazzy", **bare)
    (line,) = done.stderr.splitlines()
    assert f"needs Python {(repository / '.python-version').read_text().strip()}: install" in line


@pytest.mark.parametrize("place", ["bin/python{}", ".pyenv/versions/{}.2/bin/python3"])
def test_the_python_is_found_with_or_without_pyenv(repository, tmp_path, bare, place):
    version = (repository / ".python-version").read_text().strip()
    write_python(tmp_path / f"bin/python{version}", "exit 127")  # as an unselected shim does
    write_python(python := tmp_path / place.format(version), '[ "$1" = -c ]')
    setup = [repository / "scripts/setup"]
    done = run_script(setup, tmp_path / "venv", UW_DETECTOR_ROS="jazzy", **bare)
    assert f"{python} cannot make a virtual environment" in done.stderr


def test_two_releases_of_ros_are_never_mixed(repository, tmp_path):
    (tmp_path / "ros").write_text("jazzy\n")
    done = run_script([repository / "scripts/setup"], tmp_path, UW_DETECTOR_ROS="kilted")
    assert done.returncode == 1
    assert "was made for jazzy" in done.stderr


def test_env_before_setup_names_the_cure_and_leaves_the_shell_open(repository, tmp_path):
    done = run_script(["bash", "-c", 'source "$0"; echo $?', repository / "scripts/env"], tmp_path)
    assert done.stdout == "1\n"
    assert "scripts/setup" in done.stderr
