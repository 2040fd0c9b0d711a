"""The Fast DDS profile, and when it is used."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from uw_detector.ros import transport
from uw_detector.ros.transport import LOCALHOST_PROFILE, PROFILE, use_large_frame_profile


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transport, "SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(os, "environ", {})
    return os.environ


def chosen(environment):
    return {name: value for name, value in environment.items() if name.startswith("FAST")}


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
    use_large_frame_profile()
    assert environment["FASTRTPS_DEFAULT_PROFILES_FILE"] == str(profile)


@pytest.mark.parametrize("variable", transport.USERS_VARIABLES)
def test_the_users_own_setting_is_never_overridden(environment, variable):
    environment[variable] = "mine"
    use_large_frame_profile()
    assert chosen(environment) == {variable: "mine"}


def test_nor_is_a_profile_in_the_working_folder(environment):
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    use_large_frame_profile()
    assert not chosen(environment)


def test_a_small_dev_shm_is_not_filled(environment, monkeypatch):
    monkeypatch.setattr(transport, "ROOM_NEEDED", 2**62)
    use_large_frame_profile()
    assert not chosen(environment)
