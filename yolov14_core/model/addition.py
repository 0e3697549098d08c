"""What the paper's learned modules have in common: each starts as the exact identity."""

from typing import ClassVar

from torch import nn


class Addition(nn.Module):
    """A module that YOLOv14 adds to YOLO12."""

    part: ClassVar[str]
    """The idea that it belongs to, as users see it in the log."""

    def is_identity(self) -> bool:
        raise NotImplementedError


def trained_parts(network: nn.Module) -> tuple[str, ...]:
    """The additions that change the network's output."""
    additions = (module for module in network.modules() if isinstance(module, Addition))
    return tuple(sorted({module.part for module in additions if not module.is_identity()}))


def drop_identities(network: nn.Module) -> None:
    """Take out the additions that would cost time and change nothing."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Addition) and child.is_identity():
                setattr(parent, name, None)
