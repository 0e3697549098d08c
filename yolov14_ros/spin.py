"""Spins a node, with a short cut for messages.

rclpy's executor rebuilds its wait set for every message, which takes half a millisecond with the GIL held: a fifth of
a core for one IMU. Here one wait set serves until a timer or a service is due, and only those go to the executor.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

log = logging.getLogger(__name__)

_REPEAT = 5.0


def spin(node: Node, stop: Callable[[], bool]) -> None:
    """Spin until `stop`, which is asked after each timer.

    Subscriptions' callbacks must take the message alone, and neither create nor destroy any of the node's entities.
    """
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    complained: dict[str, float] = {}
    try:
        while not stop():
            _take_messages(node, complained)
            executor.spin_once(0)
    finally:
        executor.shutdown()


def _take_messages(node: Node, complained: dict[str, float]) -> None:
    subscriptions, timers, services = list(node.subscriptions), list(node.timers), list(node.services)
    entities: list[Any] = [node.context, *subscriptions, *timers, *services]
    with ExitStack() as in_use:
        for entity in entities:
            in_use.enter_context(entity.handle)
        waiting = rclpy_implementation.WaitSet(
            len(subscriptions), 0, len(timers), 0, len(services), 0, node.context.handle
        )
        while True:
            waiting.clear_entities()
            for subscription in subscriptions:
                waiting.add_subscription(subscription.handle)
            for timer in timers:
                waiting.add_timer(timer.handle)
            for service in services:
                waiting.add_service(service.handle)
            waiting.wait(-1)
            ready = waiting.get_ready_entities("subscription")
            for subscription in subscriptions:
                if subscription.handle.pointer in ready:
                    _take(subscription, complained)
            if waiting.get_ready_entities("timer") or waiting.get_ready_entities("service"):
                return


def _take(subscription: Subscription, complained: dict[str, float]) -> None:
    """One message that cannot be read or handled must not end the service to every camera."""
    try:
        if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
            subscription.callback(taken[0])
    except Exception:
        topic, now = subscription.topic_name, time.monotonic()
        if now - complained.get(topic, -_REPEAT) >= _REPEAT:
            complained[topic] = now
            log.exception("Dropped a message of %s.", topic)
