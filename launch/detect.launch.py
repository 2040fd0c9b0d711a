"""Runs the detector on a camera topic."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    TimerAction,
)
from launch.event_handlers import OnShutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from uw_detector.ros.node.settings import DECLARATIONS, Settings

PRESETS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("config/*.yaml"))}
RESTART_DELAY = 1.0

# The node holds the defaults, and checks the values. One that is left empty here is not passed on,
# so that it cannot override params_file. None reads the value as YAML.
PARAMETERS = {
    **{
        name: (str if isinstance(getattr(Settings, name), str) else None, declared.description)
        for name, declared in DECLARATIONS.items()
    },
    "use_sim_time": (bool, "Take the time from /clock."),
}
# The other arguments, with their defaults.
WIRING = {
    "image_topic": ("/camera/image_raw", "The camera's topic, raw or compressed."),
    "depth_topic": ("depth", "The aligned depth image, for position:=depth."),
    "range_topic": ("range", "The altimeter's sensor_msgs/Range, for position:=range."),
    "namespace": ("", "The namespace of the node and its outputs."),
    "params_file": ("", f"A parameter file, or a preset: {', '.join(PRESETS)}."),
}


def generate_launch_description():
    arguments = {name: ("", text) for name, (_, text) in PARAMETERS.items()} | WIRING
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=detector)])


def detector(context):
    given = context.launch_configurations
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in PARAMETERS.items()
        if given[name]
    }
    files = [find_params_file(given["params_file"])] if given["params_file"] else []
    return [
        Node(
            package="uw_detector",
            executable="detector_node",
            # With both known, the overrides are filed under the node's full name, and so beat
            # a params_file that names the node.
            name="uw_detector",
            namespace=given["namespace"],
            parameters=[*files, overrides] if overrides else files,
            remappings=[(name, given[f"{name}_topic"]) for name in ("image", "depth", "range")],
            output="both",
            on_exit=after_exit,
        )
    ]


def find_params_file(name):
    path = PRESETS.get(name) or Path(name).expanduser()
    if not path.is_file():  # launch_ros would only warn, and run with the defaults
        raise FileNotFoundError(
            f"params_file {name} is neither a file nor a preset ({', '.join(PRESETS)})"
        )
    return path


def after_exit(event, context):
    """Restarts a node that crashed or was killed. One that refused its settings would again."""
    if context.is_shutdown or event.returncode == 0:
        return None
    if event.returncode < 0:
        again = ExecuteProcess(cmd=event.cmd, output="both", on_exit=after_exit)
        return TimerAction(period=RESTART_DELAY, actions=[again])
    return RegisterEventHandler(OnShutdown(on_shutdown=fail_if_alone))


def fail_if_alone(event, _context):
    """Makes `ros2 launch` exit non-zero, but never stops a vehicle's other nodes."""
    if event.reason == "idle":
        raise RuntimeError("uw_detector did not start: the cause is above")
