"""The middleware's environment variables: room for camera frames, and keeping to this host."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds.xml")
LOCALHOST_PROFILE = Path(__file__).with_name("fastdds_localhost.xml")
# Fast DDS 3 renamed it, and warns of the old name.
OLD_VARIABLE, NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
WITH_FAST_DDS_2 = ("humble", "iron", "jazzy")
USERS_VARIABLES = (OLD_VARIABLE, NEW_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")
USERS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
SHARED_MEMORY = Path("/dev/shm")
ROOM_NEEDED = 40 * 2**20  # a participant's segment and ports; Docker's default /dev/shm has 64 MB


def private_environment() -> dict[str, str]:
    """For a process that other hosts must not see, whatever middleware this one has."""
    dropped = (*USERS_VARIABLES, *PEER_VARIABLES)
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    # Every distribution installs it. Zenoh, for one, ignores the discovery range.
    environment["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    environment["SKIP_DEFAULT_XML_FILE"] = "1"  # one in the working folder may name peers
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if environment.get("ROS_DISTRO") == "humble":  # later releases warn of this variable
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def large_frame_profile(environment: Mapping[str, str], participants: int = 1) -> dict[str, str]:
    """Variables that select our profile, if it fits and the user has not set Fast DDS up."""
    if any(map(environment.get, USERS_VARIABLES)) or any(map(os.path.exists, USERS_FILES)):
        return {}
    free = shutil.disk_usage(SHARED_MEMORY).free if SHARED_MEMORY.is_dir() else 0
    if free < participants * ROOM_NEEDED:
        return {}
    # ROS adds a UDP transport of its own in these modes. Ours would reach past the host.
    distro = environment.get("ROS_DISTRO")
    local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
        and distro != "humble"  # which ignores that variable
    )
    names = [OLD_VARIABLE] if distro in WITH_FAST_DDS_2 else [NEW_VARIABLE]
    names = names if distro else [OLD_VARIABLE, NEW_VARIABLE]
    return dict.fromkeys(names, str(LOCALHOST_PROFILE if local else PROFILE))
