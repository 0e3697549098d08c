"""Input past a stated limit is refused by name, in a process that has no memory to spare."""

import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import cv2
import numpy as np
import pytest
import zstandard
from networks import photos

from yolov14_core import Camera
from yolov14_core.documents import read_yaml
from yolov14_core.errors import ModelError
from yolov14_core.model.pickled import load_inert
from yolov14_core.sources.bags.compression import inflate

CAPPED = """
import json, resource, sys
from pathlib import Path
import psutil
from yolov14_core import Camera, Yolov14Error
from yolov14_core.evaluate.formats import read_labelled
from yolov14_core.live.parameter_file import read_parameters
from yolov14_core.runtime.store import StoredModel
from yolov14_core.sources.bags.compression import inflate
from yolov14_core.sources.bags.layout import find_parts
from yolov14_core.sources.bags.records import DamageError
from yolov14_core.sources.files import FilePicture

readers = {
    "weights": lambda path: StoredModel(str(path)),
    "calibration": Camera.load,
    "mask": lambda path: Camera(mask=str(path)),
    "labels": read_labelled,
    "parameters": read_parameters,
    "picture": lambda path: FilePicture(path).bgr(),
    "bag": lambda path: find_parts(path.parent),
    "message": lambda path: inflate("zstd", path.read_bytes()),
}
cap = psutil.Process().memory_info().vms + (100 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
said = []
for reader, path in json.loads(sys.argv[1]):
    try:
        said.append(f"accepted as {type(readers[reader](Path(path)))}")
    except (Yolov14Error, DamageError) as error:
        said.append(str(error))
    except BaseException as error:
        said.append(f"crashed with {type(error)}")
print(json.dumps(said))
"""
YAML_READERS = ("calibration", "labels", "parameters")
CASES = [
    *((reader, name, "nested too deeply") for reader in YAML_READERS for name in ("deep.yaml", "loop.yaml")),
    *((reader, "aliases.yaml", "over 100,000 values") for reader in YAML_READERS),
    *((reader, "huge.yaml", "larger than 4 MiB") for reader in YAML_READERS),
    *((reader, "pipe.yaml", "not an ordinary file") for reader in (*YAML_READERS, "mask", "picture")),
    *((reader, "wide.png", "134 megapixels") for reader in ("mask", "picture")),
    *((reader, "huge.png", "larger than 1024 MiB") for reader in ("mask", "picture")),
    ("labels", "deep.json", "nested too deeply"),
    ("labels", "huge.json", "larger than 2048 MiB"),
    ("labels", "pipe.json", "not an ordinary file"),
    ("weights", "huge.pt", "larger than 2048 MiB"),
    ("bag", "metadata.yaml", "holds no .mcap"),
    ("message", "stated.zstd", "limit is 1 GiB"),
    ("message", "unstated.zstd", "limit is 1 GiB"),
]


def zeros_in_zstd(count, stated):
    """Run-length blocks of 128 KiB, after RFC 8878."""
    header = b"\x28\xb5\x2f\xfd" + (b"\xc0\x50" + struct.pack("<Q", count) if stated else b"\x00\x50")
    block, last = ((1 << 20 | 2 | is_last).to_bytes(3, "little") + b"\0" for is_last in (0, 1))
    return header + block * ((count >> 17) - 1) + last


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    aliases = "k0: &k0 {a: 1}\n" + "".join(f"k{n + 1}: &k{n + 1} {{a: *k{n}, b: *k{n}}}\n" for n in range(40))
    small = cv2.imencode(".png", np.full((8, 8), 255, np.uint8))[1].tobytes()
    fields = b"IHDR" + struct.pack(">II", 13000, 13000) + small[24:29]
    for name, content in {
        "deep.yaml": b"a: " + b"{a: " * 100_000 + b"1" + b"}" * 100_000,
        "loop.yaml": b"a: &a {b: *a}",
        "aliases.yaml": aliases.encode(),
        "metadata.yaml": aliases.encode(),
        "deep.json": b"[" * 1_000_000,
        "wide.png": small[:12] + fields + struct.pack(">I", zlib.crc32(fields)) + small[33:],
        "stated.zstd": zeros_in_zstd(8 << 30, True),
        "unstated.zstd": zeros_in_zstd(8 << 30, False),
    }.items():
        (folder / name).write_bytes(content)
    for name in ("huge.yaml", "huge.png", "huge.json", "huge.pt"):
        (folder / name).write_bytes(small)
        os.truncate(folder / name, 3 << 30)  # sparse
    for name in ("pipe.yaml", "pipe.json"):
        os.mkfifo(folder / name)
    cases = json.dumps([(reader, str(folder / name)) for reader, name, _ in CASES])
    done = subprocess.run([sys.executable, "-c", CAPPED, cases], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return dict(zip(CASES, json.loads(done.stdout), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case[:2]))
def test_it_is_refused_without_the_memory_to_hold_it(refusals, case):
    assert case[2] in refusals[case]


def test_a_checkpoint_is_judged_by_its_unpacked_size(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "packed.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model/data.pkl", bytes(1000))
        archive.infolist()[0].file_size = 3 << 30
    with pytest.raises(ModelError, match="unpacked, it is larger than 2048 MiB"):
        load_inert(path)


def test_what_is_within_the_limits_is_read(tmp_path):
    assert inflate("zstd", zeros_in_zstd(1 << 20, False)) == bytes(1 << 20)
    assert inflate("zstd", zstandard.compress(b"abc")) == b"abc"
    names = "".join(f"  {number}: class{number}\n" for number in range(1203))
    (path := tmp_path / "data.yaml").write_text(f"---\nnames: &names\n{names}again: *names\n---\n")
    assert read_yaml(path)["again"]["1202"] == "class1202"


def test_an_8k_panorama_gives_the_objects_of_a_small_one(detector):
    large, camera = cv2.resize(np.hstack(photos(512, 512)[:1] * 2), (7680, 3840)), Camera(view="panoramic")
    small = detector(cv2.resize(large, (1920, 960), interpolation=cv2.INTER_AREA), camera)
    found = detector(large, camera)
    assert len(small) and np.abs(found.boxes / 4 - small.boxes[0]).max(axis=1).min() < 20
