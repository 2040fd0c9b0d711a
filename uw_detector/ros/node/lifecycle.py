"""The lifecycle node, which wires parameters, model, cameras and worker together."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from uw_detector.errors import UwDetectorError, explain_missing_module, first_line
from uw_detector.ros import qos
from uw_detector.ros.node import own_messages
from uw_detector.ros.node.animal_list import ALL, AnimalList
from uw_detector.ros.node.announcer import ModelAnnouncer
from uw_detector.ros.node.background import in_background, started, take_over
from uw_detector.ros.node.camera import Camera
from uw_detector.ros.node.diagnostics import ERROR, OK, WARN, Diagnostics, Health
from uw_detector.ros.node.log import ThrottledLog
from uw_detector.ros.node.parameters import Commit, Parameters
from uw_detector.ros.node.scene import World, check_scene
from uw_detector.ros.node.service import offer_detect_service
from uw_detector.ros.node.settings import Settings
from uw_detector.ros.node.snapshot import Snapshot
from uw_detector.ros.node.transforms import Transforms
from uw_detector.ros.node.worker import Worker
from uw_detector.support.memory import release_unused

WATCHDOG_PERIOD = 0.25
WARM_UP_SECONDS = 5.0  # the longest that a change waits for it: the backend may have hung
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class DetectorNode(LifecycleNode):  # type: ignore[misc]
    """Configured, it has a `snapshot` and `cameras`. Active, it also has a `worker`."""

    def __init__(self, settings: Settings | None = None, **node_options: Any) -> None:
        super().__init__("uw_detector", **node_options)
        self.log = ThrottledLog(self.get_logger())
        self.snapshot: Snapshot | None = None
        self.cameras: list[Camera] = []
        self.worker: Worker | None = None
        self._world: World | None = None
        self._outputs: dict[str, qos.Outputs] = {}
        self._loaded: Snapshot | None = None  # ahead of the transition that configures
        self._failure = ""
        self._model_changed = False
        self._live = Parameters(self, self._prepare, settings)
        self._announcer = ModelAnnouncer(self, qos.Outputs(self))
        self._diagnostics = Diagnostics(self)
        change = next(it.callback for it in self.services if it.srv_type is ChangeState)
        take_over(self, {ChangeState: partial(self._change_state, change)})
        if own_messages.Detect:
            offer_detect_service(self, lambda: self.snapshot if self.worker else None)
        else:
            self.get_logger().warning(own_messages.CURE)
        # Steady, since ROS time may stand still or jump back.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(WATCHDOG_PERIOD, self._watch, ReentrantCallbackGroup(), clock)

    @property
    def settings(self) -> Settings:
        return self._live.settings

    def start(self) -> bool:
        """Configures and activates. False, with the cause logged, if that fails."""
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    @property
    def deaf(self) -> bool:
        """Its DDS port is broken, so neither inputs nor service calls reach it."""
        return any(camera.source.deaf for camera in self.cameras)

    def succeed(self, other: DetectorNode) -> bool:
        """Starts with the other's model, tracks and counts, and leaves it inactive."""
        other._deactivate()
        self._loaded = other.snapshot
        if self.trigger_configure() != SUCCESS:
            return False
        for new, old in zip(self.cameras, other.cameras, strict=True):
            new.scene.tracker, new.statistics = old.scene.tracker, old.statistics
        if self._world and other._world:
            self._world.animals.inherit(other._world.animals)
        return bool(self.trigger_activate() == SUCCESS)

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
        worker = self.worker
        self._release()
        if worker:
            worker.join()
        super().destroy_node()

    def _attempt(
        self, verb: str, step: Callable[[], None], undo: Callable[[], None] = lambda: None
    ) -> TransitionCallbackReturn:
        """rclpy would swallow the exception, and with it the cause."""
        try:
            step()
        except Exception as error:
            cause = (
                explain_missing_module(error) if isinstance(error, ModuleNotFoundError) else None
            )
            self._failure = f"Cannot {verb}: {cause or first_line(error)}"
            self.get_logger().error(self._failure)
            undo()
            return FAILURE
        self._failure = ""
        return SUCCESS

    async def _change_state(self, change: Callable[..., Any], request: Any, response: Any) -> Any:
        asked = request.transition.label or request.transition.id
        if asked in ("configure", Transition.TRANSITION_CONFIGURE) and self.snapshot is None:
            with suppress(UwDetectorError):  # the transition meets it again, and reports it
                self._loaded = await in_background(self, partial(Snapshot.load, self.settings))
        try:
            return change(request, response)
        except RuntimeError:  # rclpy raises for a transition that the state does not have
            self.get_logger().warning(f"Refused the lifecycle transition {request.transition.id}")
            response.success = False
            return response

    def _configure(self) -> None:
        loaded, self._loaded, settings = self._loaded, None, self.settings
        check_scene(settings)
        self._use(loaded if loaded and loaded.settings == settings else Snapshot.load(settings))
        names = settings.camera_topics()
        self._outputs = {name: qos.Outputs(self, name) for name in (ALL, *names)}
        self._world = world = World(AnimalList(self, self._outputs), Transforms(self, self.log))
        for name in names:
            self.cameras.append(
                Camera(self, self.log, name, self._outputs[name], world, self._current)
            )

    def _activate(self) -> None:
        self.worker = Worker()
        self._follow_world()
        for camera in self.cameras:
            camera.open(self.worker)

    def _follow_world(self) -> None:
        if self._world and self.snapshot:
            self._world.transforms.follow(bool(self.worker and self.snapshot.settings.target_frame))
            if self.worker:
                self._world.animals.follow(self.snapshot)

    def _deactivate(self) -> None:
        worker, self.worker = self.worker, None
        unserved = worker.stop() if worker else []
        self._follow_world()
        for camera in self.cameras:
            camera.close()
            if camera in unserved:
                camera.statistics.count("dropped")

    def _release(self) -> None:
        self._deactivate()
        self.snapshot, self._world, self.cameras, self._model_changed = None, None, [], True
        while self._outputs:
            self._outputs.popitem()[1].destroy()

    def _current(self) -> Snapshot:
        if (snapshot := self.snapshot) is None:
            raise UwDetectorError("the node is not configured")
        return snapshot

    def _prepare(self, settings: Settings, reload: bool) -> Commit:
        check_scene(settings)
        before = self.snapshot
        after = before and before._replace(settings=settings)
        if before and (reload or settings.tuning() != before.settings.tuning()):
            after = (
                Snapshot.load(settings)
                if reload
                else Snapshot(before.detector.tuned(**settings.tuning()), settings)
            )
            # Some runtimes compile for each shape, which should not hold up a frame.
            detector, shapes = after.detector, {it.shape for it in self.cameras if it.shape}
            warm_up = started(lambda: [detector(np.zeros(shape, np.uint8)) for shape in shapes])
            for ended in wait([warm_up], WARM_UP_SECONDS).done:
                ended.result()

        def commit() -> None:
            if self.snapshot is not before:
                raise UwDetectorError("the node changed its state meanwhile: set it again")
            if after:
                self._use(after)

        return commit

    def _use(self, snapshot: Snapshot) -> None:
        old, self.snapshot = self.snapshot and self.snapshot.detector, snapshot
        if snapshot.detector is not old:
            self._model_changed |= not old or snapshot.detector.backend is not old.backend
            self._announcer.announce(snapshot.detector)

    def _watch(self) -> None:
        if self._model_changed:  # by now the worker has let go of the old one
            self._model_changed = False
            release_unused()
        self._follow_world()
        cameras = self.cameras if self.worker else []
        for camera in cameras:
            camera.follow()
        healths = [self._health(), *(camera.health() for camera in cameras)]
        if not self._diagnostics.due(healths):
            return
        device = self.snapshot.detector.backend.device if self.snapshot else ""
        statuses = [self._diagnostics.status("detector", device, healths[0], {})]
        for camera, health in zip(cameras, healths[1:], strict=True):
            values = camera.statistics.summary()
            camera.publish_statistics(values)
            topic = camera.source.name
            statuses.append(self._diagnostics.status(camera.name, topic, health, values))
        self._diagnostics.publish(statuses)

    def _health(self) -> Health:
        if self.worker is None:
            return Health(ERROR, self._failure) if self._failure else Health(WARN, "Not active")
        if fault := self.worker.check():
            self.log.error("worker", f"No detections: {fault}")
            return Health(ERROR, f"No detections: {fault}")
        return Health(OK, f"Running {self._current().detector}")
