"""Other cameras' views of an ordinary labelled picture, for benchmarks, training and the demo.

rendered = Fisheye(mount="down")(bgr, boxes, np.random.default_rng(seed))
rendered.image, rendered.boxes, rendered.visible, rendered.camera
"""

from yolov14_core.render.aerial import Aerial
from yolov14_core.render.barrel import Barrel
from yolov14_core.render.fisheye import Fisheye
from yolov14_core.render.game import Game
from yolov14_core.render.panorama import Panorama
from yolov14_core.render.rendered import Rendered, Renderer
from yolov14_core.render.turned import Turned

__all__ = ["Aerial", "Barrel", "Fisheye", "Game", "Panorama", "Rendered", "Renderer", "Turned"]
