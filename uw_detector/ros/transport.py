"""Gives Fast DDS room for camera frames."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds.xml")
LOCALHOST_PROFILE = Path(__file__).with_name("fastdds_localhost.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
USERS_VARIABLES = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
USERS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
SHARED_MEMORY = Path("/dev/shm")
ROOM_NEEDED = 40 * 2**20  # the segment and its ports; Docker's default /dev/shm has 64 MB in all


def stay_on_this_host() -> None:
    """Keeps this process's DDS traffic, and its children's, off the network. Call it first."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later releases warn of this variable
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in (*USERS_VARIABLES, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    use_large_frame_profile()


def use_large_frame_profile() -> None:
    """Selects our profile unless the user has set Fast DDS up. Call it before `rclpy.init`."""
    if any(map(os.environ.get, USERS_VARIABLES)) or any(map(os.path.exists, USERS_FILES)):
        return
    if not SHARED_MEMORY.is_dir() or shutil.disk_usage(SHARED_MEMORY).free < ROOM_NEEDED:
        return
    # ROS adds a UDP transport of its own in these modes. Ours would reach past the host.
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        and os.environ.get("ROS_DISTRO") != "humble"  # which ignores that variable
    )
    os.environ.update(
        dict.fromkeys(PROFILE_VARIABLES, str(LOCALHOST_PROFILE if local else PROFILE))
    )
