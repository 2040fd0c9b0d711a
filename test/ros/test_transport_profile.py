"""The Fast DDS profile, and when it is used."""

import os
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from uw_detector.ros import transport
from uw_detector.ros.transport import LOCALHOST_PROFILE, PROFILE, large_frame_profile


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transport, "SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(os, "environ", {})
    return os.environ


def values(profile, tag):
    return [element.text for element in ElementTree.parse(profile).iterfind(f".//{{*}}{tag}")]


def test_the_profile_holds_a_4k_frame_and_keeps_udp():
    assert values(PROFILE, "type") == ["SHM", "UDPv4"]
    assert values(LOCALHOST_PROFILE, "type") == ["SHM"]
    for tag in ("segment_size", "port_queue_capacity", "nanosec"):
        assert values(PROFILE, tag) == values(LOCALHOST_PROFILE, tag)
    assert 3840 * 2160 * 3 < int(*values(PROFILE, "segment_size")) < transport.ROOM_NEEDED
    shipped = Path(__file__).parents[2] / "config" / PROFILE.name
    assert shipped.read_text() == PROFILE.read_text()


@pytest.mark.parametrize(
    ("variables", "profile"),
    [
        ({}, PROFILE),
        ({"ROS_LOCALHOST_ONLY": "0"}, PROFILE),
        ({"ROS_LOCALHOST_ONLY": "1"}, LOCALHOST_PROFILE),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, LOCALHOST_PROFILE),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DISTRO": "humble"}, PROFILE),
    ],
)
def test_a_node_kept_to_its_host_gets_no_open_transport(environment, variables, profile):
    environment.update(variables)
    assert large_frame_profile(environment)["FASTRTPS_DEFAULT_PROFILES_FILE"] == str(profile)


@pytest.mark.parametrize("variable", transport.USERS_VARIABLES)
def test_the_users_own_setting_is_never_overridden(environment, variable):
    environment[variable] = "mine"
    assert not large_frame_profile(environment)


def test_nor_is_a_profile_in_the_working_folder(environment):
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert not large_frame_profile(environment)


def test_dockers_dev_shm_has_room_for_a_camera_but_not_for_a_node_and_its_lifeline(
    environment, monkeypatch
):
    monkeypatch.setattr(transport.shutil, "disk_usage", lambda _: SimpleNamespace(free=64 * 2**20))
    assert large_frame_profile(environment)
    assert not large_frame_profile(environment, participants=2)


@pytest.mark.parametrize(
    ("distro", "prefix"),
    [("humble", "FASTRTPS"), ("jazzy", "FASTRTPS"), ("kilted", "FASTDDS"), ("lyrical", "FASTDDS")],
)
def test_each_release_gets_only_the_variable_that_it_knows(environment, distro, prefix):
    assert list(large_frame_profile({"ROS_DISTRO": distro})) == [f"{prefix}_DEFAULT_PROFILES_FILE"]
