"""The node in a process of its own, and the test's side of DDS."""

import itertools
import subprocess
import threading
import time
from contextlib import ExitStack

import cv2
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from skimage import data
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolov14_ros.images import image_message
from yolov14_ros.process import node_process

PATIENCE = 60
_numbers = itertools.count(1)


def photo(name="astronaut", size=(640, 384)):
    """All tests use one frame size, so that one compiled model serves them."""
    return cv2.resize(getattr(data, name)()[..., ::-1], size, interpolation=cv2.INTER_AREA)


def header(seconds=None, frame="optical"):
    seconds = time.time() if seconds is None else seconds
    made = Header(frame_id=frame)
    made.stamp.sec, made.stamp.nanosec = int(seconds), round(seconds % 1 * 1e9)
    return made


def frame(bgr, seconds=None):
    return image_message(bgr, header(seconds))


def names(detections):
    return [item.results[0].hypothesis.class_id for item in detections.detections]


class Robot:
    """One namespace with a detector in it. Callbacks run only while a test waits."""

    def __init__(self, weights, namespace=None):
        self.weights = weights
        self.namespace = namespace or f"/robot{next(_numbers)}"
        self.node = rclpy.create_node("tester", namespace=self.namespace, start_parameter_services=False)
        self.process = None
        self.statuses = {}
        self._lines = []
        self._stack = ExitStack()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._clients = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def start(self, ros_args=(), env=None, prefix=(), **parameters):
        """A double underscore in a name stands for a dot."""
        parameters = {"weights": str(self.weights)} | {k.replace("__", "."): v for k, v in parameters.items()}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "env": env}
        self.process = self._stack.enter_context(node_process(parameters, self.namespace, ros_args, prefix, **options))
        self._reader = threading.Thread(target=lambda: [self._lines.append(line) for line in self.process.stdout])
        self._reader.start()
        return self

    def close(self):
        self._stack.close()
        self._executor.shutdown()
        self.node.destroy_node()

    @property
    def log(self):
        return "".join(self._lines)

    def exit_status(self):
        status = self.process.wait(PATIENCE)
        self._reader.join()
        return status

    def until(self, condition, meanwhile=None, period=0.1):
        """Returns the condition's value. `meanwhile` is called once in each period."""
        deadline, due = time.monotonic() + PATIENCE, 0
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting; the node said:\n{self.log}"
            assert self.process is None or self.process.poll() is None, f"the node has died:\n{self.log}"
            if meanwhile and time.monotonic() >= due:
                due = time.monotonic() + period
                meanwhile()
            self._executor.spin_once(min(period, 0.02))
        return value

    def listen(self, topic, kind=Detection2DArray, qos=100):
        """A list that fills with the messages of one of the detector's topics."""
        heard = []
        self.node.create_subscription(kind, f"yolov14/{topic}", lambda message: heard.append(message), qos)
        return heard

    def answer(self, publisher, message, heard):
        """Send a frame until its detections come back."""
        heard.clear()
        return self.until(
            lambda: next((one for one in heard if one.header == message.header), None),
            lambda: publisher.publish(message),
            period=0.25,
        )

    def status(self, camera, condition=lambda status: True, meanwhile=None):
        """The camera's next diagnostic status that meets the condition, as a dictionary."""
        self.statuses.pop(camera, None)
        self.until(lambda: camera in self.statuses and condition(self.statuses[camera]), meanwhile)
        return self.statuses[camera]

    def call(self, kind, service, request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"yolov14/{service}")
        self.until(self._clients[service].service_is_ready)
        future = self._clients[service].call_async(request)
        self.until(future.done)
        return future.result()

    def set(self, **values):
        messages = [
            Parameter(name.replace("__", "."), value=value).to_parameter_msg() for name, value in values.items()
        ]
        request = SetParametersAtomically.Request(parameters=messages)
        return self.call(SetParametersAtomically, "set_parameters_atomically", request).result

    def get(self, name):
        response = self.call(GetParameters, "get_parameters", GetParameters.Request(names=[name]))
        return parameter_value_to_python(response.values[0])

    def transition(self, which):
        request = ChangeState.Request()
        setattr(request.transition, "label" if isinstance(which, str) else "id", which)
        return self.call(ChangeState, "change_state", request).success

    def state(self):
        return self.call(GetState, "get_state", GetState.Request()).current_state.label

    def _on_diagnostics(self, array):
        prefix = f"{self.namespace}/yolov14: ".lstrip("/")
        for one in array.status:
            if one.name.startswith(prefix):
                values = {pair.key: pair.value for pair in one.values}
                own = {"level": one.level[0], "message": one.message, "topic": one.hardware_id}
                self.statuses[one.name.removeprefix(prefix)] = own | values
