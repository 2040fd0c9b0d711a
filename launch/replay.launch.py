"""Plays a bag's images to the detector with `ros2 bag play`, and scores a labelled bag."""

import os
import signal
import sys
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit, OnProcessIO
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch.launch_description_sources import PythonLaunchDescriptionSource

from uw_detector.errors import UwDetectorError
from uw_detector.options import SCORING_THRESHOLD
from uw_detector.recordings.bag_frames import BagRecording
from uw_detector.recordings.ground_truth import INFO_TOPIC
from uw_detector.ros.transport import large_frame_profile

# Apart from the vehicle's own topics, so that no recorded frame passes for a live one.
NAMESPACE = "/replay"
PLAYED_IMAGES, PLAYED_INFO = f"{NAMESPACE}/image", f"{NAMESPACE}/frame_info"


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 bag."),
            DeclareLaunchArgument("topic", default_value="", description="Its image topic."),
            DeclareLaunchArgument("rate", default_value="1.0", description="Speed of play."),
            OpaqueFunction(function=replay),
        ]
    )


def replay(context):
    given = context.launch_configurations
    recording = BagRecording(Path(given["bag"]).expanduser(), given["topic"])
    bag, topic = str(recording.bag.path), recording.topic.name

    # Any other argument, such as model, reaches detect.launch.py as it is.
    arguments = {"namespace": NAMESPACE, "image_topic": PLAYED_IMAGES}
    if recording.class_names:
        arguments["score_threshold"] = given.get("score_threshold", str(SCORING_THRESHOLD))
    source = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detect.launch.py")))
    detector = IncludeLaunchDescription(source, launch_arguments=arguments.items())

    listen = [sys.executable, "-m", "uw_detector.ros.replay.bag_listener"]
    scorer = ExecuteProcess(
        cmd=[*listen, bag, topic, PLAYED_IMAGES, PLAYED_INFO], name="score", output="screen"
    )
    player = ExecuteProcess(
        cmd=[
            *("ros2", "bag", "play", bag, "--rate", given["rate"]),
            *("--topics", topic, INFO_TOPIC),
            *("--remap", f"{topic}:={PLAYED_IMAGES}", f"{INFO_TOPIC}:={PLAYED_INFO}"),
            *("--delay", "2"),  # for the node to match the player's type and QoS
            *("--read-ahead-queue-size", "60"),  # the default holds 6 GB of raw 1080p
            *("--wait-for-all-acked", "2000", "--disable-keyboard-controls"),
        ],
        additional_env=large_frame_profile(os.environ),
        name="play",
        output="screen",
    )
    waiting = [player]

    def after_exit(event, context):
        if context.is_shutdown:
            return None
        if event.returncode:
            raise UwDetectorError(f"{event.process_name} failed: the cause is above")
        if event.action is player:
            ended = SignalProcess(
                signal_number=signal.SIGUSR1, process_matcher=matches_action(scorer)
            )
            return EmitEvent(event=ended)
        return Shutdown(reason="the replay has ended")

    when_ready = OnProcessIO(
        target_action=scorer, on_stdout=lambda _: waiting.pop() if waiting else None
    )
    return [
        RegisterEventHandler(when_ready),
        RegisterEventHandler(OnProcessExit(on_exit=after_exit)),
        detector,
        scorer,
    ]
