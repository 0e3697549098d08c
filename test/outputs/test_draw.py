import numpy as np

from yolov14_core.detections import Detections
from yolov14_core.outputs.draw import annotate, class_colour


def one(box, name="person", view="pinhole"):
    return Detections(np.array([box], np.float32), np.array([0.9], np.float32), np.array([0]), (name,), view)


def test_a_box_is_drawn_on_a_copy():
    picture = np.zeros((200, 300, 3), np.uint8)
    picture.flags.writeable = False
    drawn = annotate(picture, one([50, 60, 150, 160]))
    for x, y in [(50, 100), (149, 100), (100, 159)]:
        assert tuple(drawn[y, x]) == class_colour("person")
    assert not drawn[65:155, 55:145].any()
    assert drawn[50:58, 50:100].any()


def test_a_label_stays_inside_the_picture_whatever_its_name():
    drawn = annotate(np.zeros((200, 300, 3), np.uint8), one([260, 0, 300, 100], "行人"))
    assert drawn[3:12, 240:258].any()


def test_a_box_on_the_seam_shows_at_both_edges():
    drawn = annotate(np.zeros((200, 400, 3), np.uint8), one([350, 60, 430, 160], view="panoramic"))
    assert tuple(drawn[100, 350]) == tuple(drawn[100, 29]) == class_colour("person")
