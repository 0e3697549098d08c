"""The lifecycle node. Configuring loads the model; activating subscribes to the cameras."""

import gc
import logging
import threading
from concurrent.futures import Future, wait
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile
from vision_msgs.msg import LabelInfo, VisionClass

from yolov14_core.detector import Detector
from yolov14_core.errors import SettingError, Yolov14Error
from yolov14_core.live import config
from yolov14_ros.diagnostics import Diagnostics, Level
from yolov14_ros.parameters import Parameters
from yolov14_ros.rig import Rig, check_topics, load_detector

log = logging.getLogger(__name__)

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class DetectorNode(LifecycleNode):
    def __init__(self, stopping: threading.Event) -> None:
        """The node sets `stopping` when it cannot go on, and stops waiting for its model when someone else does."""
        super().__init__("yolov14", allow_undeclared_parameters=True)
        self.failed = False
        self._stopping = stopping
        self._config: config.Config | None = None
        self._detector: Detector | None = None
        self._rig: Rig | None = None
        self._problem: str | None = None
        self._diagnostics = Diagnostics(self)
        self._labels = self.create_publisher(
            LabelInfo, "~/labels", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        )
        # Watching must go on while simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0, self._report, clock=steady)
        self.create_timer(0.1, self._watch, clock=steady)
        self._refuse_invalid_transitions()

    def start(self) -> None:
        """Read the parameters and, unless `autostart` is off, go active."""
        self._settings = Parameters(self, self._change)
        if config.NodeSettings.pick(self._settings.values()).autostart and not (
            self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS
        ):
            self.failed = self._problem is not None
            self._stopping.set()

    def abort(self, error: Exception) -> None:
        """Log the cause and end the process. Any thread may call it."""
        self._log(error)
        self.failed = True
        self._stopping.set()

    def release(self) -> None:
        self._deactivate()
        self._config = self._detector = None

    def destroy_node(self) -> None:
        super().destroy_node()
        # It would keep the DDS participant alive, and leave its shared memory behind when the process ends.
        self._state_machine.destroy_when_not_in_use()

    # rclpy swallows what these callbacks raise, without a word.

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._problem = None
        try:
            wanted = config.read(self._with_remapped_image(self._settings.values()))
            check_topics(self, wanted)
            self._detector = self._load(wanted)
        except Exception as error:
            self._log(error)
        if self._detector is None:
            return FAILURE
        self._config = wanted
        self._publish_labels(self._detector)
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._config and self._detector
        try:
            self._rig = Rig(self, self._config, self._detector, self.abort)
        except Exception as error:
            self._log(error)
            return FAILURE
        self._detector = None  # The rig has it now, and may replace it.
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._deactivate()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        gc.collect()  # Subscriptions and their callbacks refer to each other, and through them to the model.
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _with_remapped_image(self, values: dict[str, Any]) -> dict[str, Any]:
        """Other image nodes take `-r image:=TOPIC`, so that works here too."""
        remapped = self.resolve_topic_name("image") != self.resolve_topic_name("image", only_expand=True)
        return (
            values | {"image": "image"} if remapped and not (values.get("image") or values.get("cameras")) else values
        )

    def _deactivate(self) -> None:
        if self._rig:
            self._rig.close()
            self._detector, self._rig = self._rig.detector, None

    def _load(self, wanted: config.Config) -> Detector | None:
        """A first start downloads and converts the weights. Meanwhile, say so, and give up if asked to stop."""
        loaded: Future[Detector] = Future()

        def load() -> None:
            try:
                loaded.set_result(load_detector(wanted.model, len(wanted.cameras)))
            except Exception as error:
                loaded.set_exception(error)

        threading.Thread(target=load, daemon=True).start()
        polls = 0
        while not wait([loaded], timeout=0.1).done:
            if self._stopping.is_set():
                return None
            if (polls := polls + 1) % 10 == 0:
                self._diagnostics.publish(Level.WARN, f"Loading {wanted.model.weights}", {})
        return loaded.result()

    def _change(self, changes: dict[str, Any]) -> None:
        detector = self._rig.detector if self._rig else self._detector
        if detector is None or not changes:
            return
        for name in changes:
            if not config.spec_of(name).live:
                raise SettingError(f"Setting '{name}' changes only while the node is unconfigured: clean it up first.")
        detector.update(**changes)
        self._publish_labels(detector)

    def _publish_labels(self, detector: Detector) -> None:
        labels = LabelInfo(threshold=float(detector.settings.confidence))
        labels.header.stamp = self.get_clock().now().to_msg()
        labels.class_map = [VisionClass(class_id=index, class_name=name) for index, name in enumerate(detector.names)]
        self._labels.publish(labels)

    def _watch(self) -> None:
        if self._rig:
            self._rig.watch()

    def _report(self) -> None:
        if self._rig:
            self._rig.report(self._diagnostics)
        elif self._problem:
            self._diagnostics.publish(Level.ERROR, self._problem, {})
        else:
            self._diagnostics.publish(Level.WARN, f"Not detecting: {self._state_machine.current_state[1]}", {})

    def _log(self, error: Exception) -> None:
        self._problem = str(error) or type(error).__name__
        log.error("%s", self._problem, exc_info=None if isinstance(error, Yolov14Error) else error)

    def _refuse_invalid_transitions(self) -> None:
        """On Humble and Jazzy, a request that the current state does not allow raises out of the executor."""
        change_state = self._service_change_state.callback

        def checked(request: Any, response: Any) -> Any:
            wanted = request.transition.label or request.transition.id
            if any(wanted in transition[:2] for transition in self._state_machine.available_transitions):
                return change_state(request, response)
            log.warning("There is no transition %r from the state %s.", wanted, self._state_machine.current_state[1])
            response.success = False
            return response

        self._service_change_state.callback = checked
