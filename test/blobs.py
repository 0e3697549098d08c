"""Labelled sets of coloured ellipses, whose pixels tell where each label belongs."""

import cv2
import numpy as np

from yolov14_core.evaluate.labelled import LabelledSet, Labels, Sample
from yolov14_core.frame import Frame
from yolov14_core.picture import ArrayPicture

NAMES = ("blue", "green", "red")


def blob_picture(rng, size=(640, 480)):
    """One upright ellipse of each class, apart from the others, on grey."""
    pixels, rows = np.full((size[1], size[0], 3), 114, np.uint8), []
    for column, class_id in enumerate(rng.permutation(3).tolist()):
        across, down = (rng.uniform((0.05, 0.12), (0.11, 0.3)) * size).astype(int).tolist()
        x, y = int(size[0] * (column + 0.5) / 3), int(rng.integers(down + 2, size[1] - down - 2))
        colour = [255 * (channel == class_id) for channel in range(3)]
        cv2.ellipse(pixels, (x, y), (across, down), 0, 0, 360, colour, cv2.FILLED)
        rows.append(((x - across, y - down, x + across + 1, y + down + 1), class_id, False, None))
    return pixels, Labels.from_rows(rows)


def blob_set(count=12, seed=0, names=NAMES, sizes=((640, 480), (427, 640), (1000, 400))):
    rng = np.random.default_rng(seed)
    drawn = [blob_picture(rng, sizes[index % len(sizes)]) for index in range(count)]
    samples = [Sample(Frame(f"{n}.png", ArrayPicture(pixels)), labels) for n, (pixels, labels) in enumerate(drawn)]
    return LabelledSet("blobs", names, samples)


def pixels_of(pixels, class_id):
    """Where the class's colour makes up more than half."""
    values = pixels.astype(int)
    return 2 * values[..., class_id] - np.delete(values, class_id, axis=2).sum(axis=2) > 255


def boxes_of(mask):
    stats = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:]
    return np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])


def write_yolo(folder, labelled):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for _, sample in labelled.each():
        picture, stem = sample.frame.picture, sample.name.partition(".")[0]
        cv2.imwrite(str(folder / "images" / f"{stem}.jpg"), picture.bgr())
        low, high = np.split(sample.labels.boxes / (picture.size * 2), 2, axis=1)
        rows = np.column_stack([sample.labels.class_ids, (low + high) / 2, high - low])
        np.savetxt(folder / "labels" / f"{stem}.txt", rows, "%g")
    (folder / "data.yaml").write_text(f"train: images\nnames: {list(labelled.class_names)}\n")
    return folder
