"""The lifecycle node, which wires parameters, model, cameras and worker together."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from uw_detector.detector import Detector
from uw_detector.errors import first_line
from uw_detector.memory import release_unused
from uw_detector.ros import extras, qos
from uw_detector.ros.camera import Camera
from uw_detector.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Health
from uw_detector.ros.log import ThrottledLog
from uw_detector.ros.model import ModelAnnouncer, load_detector
from uw_detector.ros.parameters import Commit, Parameters
from uw_detector.ros.scene import check_scene
from uw_detector.ros.service import offer_detect_service
from uw_detector.ros.settings import Settings
from uw_detector.ros.worker import Worker

WATCHDOG_PERIOD = 0.25
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class DetectorNode(LifecycleNode):  # type: ignore[misc]
    """Configured, it has a `detector` and `cameras`. Active, it also has a `worker`."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__("uw_detector", **node_options)
        self.log = ThrottledLog(self.get_logger())
        self.detector: Detector | None = None
        self.cameras: list[Camera] = []
        self.worker: Worker | None = None
        self._outputs: list[qos.Outputs] = []
        self._failure = ""
        self._model_changed = False
        self._live = Parameters(self, self._prepare)
        self._announcer = ModelAnnouncer(self, qos.Outputs(self))
        self._diagnostics = Diagnostics(self)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._change_state, service.callback)
        if extras.Detect:
            offer_detect_service(self)
        else:
            self.get_logger().warning(extras.CURE)
        # Steady, since ROS time may stand still or jump back.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(WATCHDOG_PERIOD, self._watch, ReentrantCallbackGroup(), clock)

    @property
    def settings(self) -> Settings:
        return self._live.settings

    def start(self) -> bool:
        """Configures and activates. False, with the cause logged, if that fails."""
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("configure", self._configure, undo=self._release)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("activate", self._activate, undo=self._deactivate)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("deactivate", self._deactivate)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("clean up", self._release)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("shut down", self._release)

    def destroy_node(self) -> None:
        self._release()
        super().destroy_node()

    def _attempt(
        self, verb: str, step: Callable[[], None], undo: Callable[[], None] = lambda: None
    ) -> TransitionCallbackReturn:
        """rclpy would swallow the exception, and with it the cause."""
        try:
            step()
        except Exception as error:
            self._failure = f"Cannot {verb}: {first_line(error)}"
            self.get_logger().error(self._failure)
            undo()
            return FAILURE
        self._failure = ""
        return SUCCESS

    def _change_state(self, change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        try:
            return change(request, response)
        except RuntimeError:  # rclpy raises for a transition that the state does not have
            self.get_logger().warning(f"Refused the lifecycle transition {request.transition.id}")
            response.success = False
            return response

    def _configure(self) -> None:
        check_scene(self.settings)
        self._use(load_detector(self.settings))
        for name, topic in self.settings.camera_topics().items():
            self._outputs.append(qos.Outputs(self, name))
            self.cameras.append(Camera(self, name, topic, self._outputs[-1]))

    def _activate(self) -> None:
        self.worker = Worker()
        for camera in self.cameras:
            camera.open()

    def _deactivate(self) -> None:
        worker, self.worker = self.worker, None
        unserved = worker.stop() if worker else []
        for camera in self.cameras:
            camera.close()
            if camera in unserved:
                camera.statistics.count("dropped")

    def _release(self) -> None:
        self._deactivate()
        self.detector, self.cameras, self._model_changed = None, [], True
        while self._outputs:
            self._outputs.pop().destroy()

    def _prepare(self, settings: Settings, reload: bool) -> Commit:
        check_scene(settings)
        if self.detector is None or not (reload or settings.tuning() != self.settings.tuning()):
            return lambda: None
        detector = load_detector(settings) if reload else self.detector.tuned(**settings.tuning())
        # Some runtimes compile for each shape, which should not hold up a frame.
        for shape in {camera.shape for camera in self.cameras if camera.shape}:
            detector(np.zeros(shape, np.uint8))
        return partial(self._use, detector)

    def _use(self, detector: Detector) -> None:
        self._model_changed |= not self.detector or detector.backend is not self.detector.backend
        self.detector = detector
        self._announcer.announce(detector)

    def _watch(self) -> None:
        if self._model_changed:  # by now the worker has let go of the old one
            self._model_changed = False
            release_unused()
        cameras = self.cameras if self.worker else []
        for camera in cameras:
            camera.follow()
        healths = [self._health(), *(camera.health() for camera in cameras)]
        if not self._diagnostics.due(healths):
            return
        device = self.detector.backend.device if self.detector else ""
        statuses = [self._diagnostics.status("detector", device, healths[0], {})]
        for camera, health in zip(cameras, healths[1:], strict=True):
            values = camera.statistics.summary()
            camera.publish_statistics(values)
            topic = camera.source.stream.topic
            statuses.append(self._diagnostics.status(camera.name, topic, health, values))
        self._diagnostics.publish(statuses)

    def _health(self) -> Health:
        if self.worker is None:
            return Health(ERROR, self._failure) if self._failure else Health(WARN, "Not active")
        if fault := self.worker.check():
            self.log.error("worker", f"No detections: {fault}")
            return Health(ERROR, f"No detections: {fault}")
        return Health(OK, f"Running {self.detector}")
