"""Offers the Settings as ROS parameters, and changes them while the node runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter

from uw_detector.errors import UwDetectorError, first_line
from uw_detector.ros.node.background import in_background, take_over
from uw_detector.ros.node.settings import DECLARATIONS, Declaration, Settings
from uw_detector.video.names import without_secrets

# Parameters that a file may give as a YAML mapping.
MAPPINGS = (
    "class_thresholds",
    "cameras",
    "camera_tilts",
    "range_offsets",
    "calibrations",
    "frame_ids",
    "camera_info_topics",
)
Commit = Callable[[], None]
# Given new settings and whether they ask for a model to be loaded, does all that can fail.
Prepare = Callable[[Settings, bool], Commit]


class Parameters:
    def __init__(self, node: Node, prepare: Prepare, settings: Settings | None) -> None:
        self._node = node
        self._prepare = prepare
        self._prepared: Commit | None = None
        self.settings = settings or Settings().changed(_start_values(node))
        for name, declared in DECLARATIONS.items():
            value = self.settings.shown(name)
            node.declare_parameter(name, value, _descriptor(declared, value), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)
        # rclpy's own handlers would hold up every frame for as long as a model loads.
        take_over(node, {SetParameters: self._set_each, SetParametersAtomically: self._set_all})

    async def _set_each(self, request: Any, response: Any) -> Any:
        response.results = [await self._set([message]) for message in request.parameters]
        return response

    async def _set_all(self, request: Any, response: Any) -> Any:
        response.result = await self._set(request.parameters)
        return response

    async def _set(self, messages: Sequence[Any]) -> SetParametersResult:
        try:
            asked = [Parameter.from_parameter_msg(message) for message in messages]
            settings, reload = self._changed(asked)
            self._prepared = await in_background(
                self._node, lambda: self._prepare(settings, reload)
            )
            typed = [
                Parameter(it.name, value=getattr(settings, it.name))
                if it.name in DECLARATIONS
                else it
                for it in asked
            ]
            return self._node.set_parameters_atomically(typed)
        except Exception as error:
            return self._refuse(error)
        finally:
            self._prepared = None

    def _on_set(self, asked: Sequence[Parameter]) -> SetParametersResult:
        try:
            settings, reload = self._changed(asked)
            commit = self._prepared or self._prepare(settings, reload)
            commit()
        except UwDetectorError as error:
            return self._refuse(error)
        self.settings = settings
        return SetParametersResult(successful=True)

    def _changed(self, asked: Sequence[Parameter]) -> tuple[Settings, bool]:
        values = {it.name: it.value for it in asked if it.name in DECLARATIONS}
        if fixed := [name for name in values if DECLARATIONS[name].read_only]:
            raise UwDetectorError(f"{fixed[0]} is read-only: it can be set only at start-up")
        settings = self.settings.changed(values)
        # The same path may hold a new file.
        return settings, "model" in values or settings.loading() != self.settings.loading()

    def _refuse(self, error: Exception) -> SetParametersResult:
        reason = without_secrets(first_line(error))
        self._node.get_logger().warning(f"Refused a parameter: {reason}")
        return SetParametersResult(successful=False, reason=reason)


def _start_values(node: Node) -> dict[str, Any]:
    """What the command line and parameter files ask for."""
    values: dict[str, Any] = {}
    mappings: dict[str, list[str]] = {}
    # rclpy has no public view of values that are not declared yet.
    for name, parameter in node._parameter_overrides.items():
        group, _, member = name.partition(".")
        if name in DECLARATIONS:
            if parameter.value is not None:  # which is how an empty YAML list arrives
                values[name] = parameter.value
        elif group in MAPPINGS:
            mappings.setdefault(group, []).append(f"{member}={parameter.value}")
        elif not node.has_parameter(name):
            for meant in get_close_matches(name, DECLARATIONS, n=1):
                node.get_logger().warning(f"There is no parameter {name}. Did you mean {meant}?")
    return values | mappings


def _descriptor(declared: Declaration, value: object) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=declared.description, read_only=declared.read_only)
    if declared.choices:
        descriptor.additional_constraints = f"One of {', '.join(declared.choices)}"
    limits = {"from_value": declared.low, "to_value": declared.high}
    if type(value) is int:
        descriptor.integer_range = [IntegerRange(**limits, step=declared.step)]
    elif type(value) is float:
        descriptor.floating_point_range = [FloatingPointRange(**limits)]
    return descriptor
