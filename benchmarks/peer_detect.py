"""What `yolov14 detect SOURCE --json -` does, as a user of Ultralytics would write it.

python benchmarks/peer_detect.py MODEL SOURCE
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from peer_models import load


def bag_frames(bag: Path) -> Iterator[np.ndarray]:
    from rosbags.highlevel import AnyReader

    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            if hasattr(message, "format"):
                yield cv2.imdecode(message.data, cv2.IMREAD_COLOR)
            else:
                yield cv2.cvtColor(message.data.reshape(message.height, message.width, 3), cv2.COLOR_RGB2BGR)


def main() -> None:
    model, source = load(sys.argv[1]), Path(sys.argv[2])
    if (source / "metadata.yaml").exists():
        results = (model.predict(frame, verbose=False)[0] for frame in bag_frames(source))
    else:
        results = model.predict(source, stream=True, verbose=False)
    for result in results:
        rows = result.boxes.data.tolist()
        found = [{"class": result.names[int(row[5])], "score": row[4], "box": row[:4]} for row in rows]
        print(json.dumps({"source": result.path, "detections": found}), flush=True)


if __name__ == "__main__":
    main()
