"""Located objects as markers for RViz."""

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from yolov14_core.outputs.draw import class_colour

_LIFETIME = Duration(sec=2)
"""So that nothing stays on the screen when the camera or the node stops."""
_SMALLEST = 0.05


def markers(objects: Detection3DArray) -> MarkerArray:
    """A see-through box and a label for each object, in place of all the earlier ones."""
    shown = [Marker(header=objects.header, action=Marker.DELETEALL)]
    for number, item in enumerate(objects.detections):
        name, size, centre = item.results[0].hypothesis.class_id, item.bbox.size, item.bbox.center
        blue, green, red = (part / 255 for part in class_colour(name))
        x, y, z = (max(side, _SMALLEST) for side in (size.x, size.y, size.z))
        common = {"header": objects.header, "id": number, "lifetime": _LIFETIME}
        colour = ColorRGBA(r=red, g=green, b=blue, a=0.5)
        box = Marker(ns="boxes", type=Marker.CUBE, pose=centre, scale=Vector3(x=x, y=y, z=z), color=colour, **common)
        label = Marker(
            ns="labels",
            type=Marker.TEXT_VIEW_FACING,
            text=f"{name} #{item.id}" if item.id else name,
            pose=Pose(position=centre.position),
            scale=Vector3(z=max(x, y, z) / 5),
            color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
            **common,
        )
        shown += [box, label]
    return MarkerArray(markers=shown)
