"""Every container, whole and cut off."""

import os
import re
import shutil
import sqlite3
import struct
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from recordings import FORMATS, ROS2, START, Messages, write_bag
from rosbags.highlevel import AnyReader

from yolov14_core.errors import InputError
from yolov14_core.sources.bags import Bag, is_bag

TOPIC, COUNT = "/cam/image_raw", 60
TIMES = [START + index * 10**8 for index in range(COUNT)]
PIXELS = np.random.default_rng(0).integers(0, 64, (COUNT, 150, 200), np.uint8)


def messages(form, indices=range(COUNT)):
    make = Messages(form)
    for index in indices:
        yield TOPIC, TIMES[index], make.image(TIMES[index], PIXELS[index], "mono8")
        yield "/imu", TIMES[index] + 1, make.imu(TIMES[index], (0.0, 0.0, 0.0, 1.0))


def read(path):
    """How many frames a bag yields, and its problems. The frames must be the first ones, and exact."""
    with Bag(path) as bag:
        found = list(bag.messages([TOPIC]))
    for index, (topic, time, message) in enumerate(found):
        assert (topic, time) == (TOPIC, TIMES[index])
        assert np.array_equal(message.data, PIXELS[index].ravel())
    return len(found), bag.problems


def storage(path):
    return path if path.is_file() else next(file for file in path.iterdir() if file.name != "metadata.yaml")


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags") / "día 1 #2 100%?"
    folder.mkdir()
    made = tmp_path_factory.mktemp("made")
    return {form: shutil.move(write_bag(made / form, form, messages(form)), folder) for form in FORMATS}


@pytest.fixture
def whole(bags, form):
    return Path(bags[form])


@pytest.mark.parametrize("form", FORMATS)
def test_a_whole_bag_as_a_folder_or_a_lone_file(whole):
    for path in {whole, storage(whole)}:
        assert is_bag(path)
        assert read(path) == (COUNT, [])
    with Bag(whole) as bag:
        assert bag.types == {TOPIC: "sensor_msgs/msg/Image", "/imu": "sensor_msgs/msg/Imu"}
        assert bag.counts == {TOPIC: COUNT, "/imu": COUNT}


@pytest.mark.parametrize("share", [0.3, 0.5, 0.9])
@pytest.mark.parametrize("form", FORMATS)
def test_a_cut_off_bag_yields_what_it_holds(whole, form, share, tmp_path):
    data = storage(whole).read_bytes()
    length = int(len(data) * share)
    folder = tmp_path / "día 1 #2 100%?"
    folder.mkdir()
    (folder / storage(whole).name).write_bytes(data[:length])
    count, problems = read(folder)
    # A compressed block is all or nothing, and bzip2's are as long as these chunks.
    slack = 10 if form == "ros1-bz2" else 6 if form.endswith(("file", "storage", "lz4")) else 2
    assert share * COUNT - slack <= count <= share * COUNT + 2
    (problem,) = problems
    place = re.search(r"cut off after \d+ messages, ([\d.]+) s in", problem)
    assert float(place[1]) == pytest.approx((count - 1) / 10, abs=0.11)


@pytest.mark.parametrize("form", ["ros1", "ros1-lz4", "mcap", "mcap-storage", "sqlite3"])
def test_a_tail_of_zeros_counts_as_a_cut(whole, tmp_path):
    data = storage(whole).read_bytes()
    (tmp_path / storage(whole).name).write_bytes(data[: len(data) // 8192 * 4096].ljust(len(data), b"\0"))
    count, problems = read(tmp_path)
    assert 20 <= count <= 31
    assert "cut off" in problems[0]


@pytest.mark.parametrize("zeros", [0, 10**5])
@pytest.mark.parametrize("side", [20, 100], ids=["frames within a page", "frames over pages"])
@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3"])
def test_no_cut_leaves_a_frame_that_ends_in_zeros(form, side, zeros, tmp_path):
    make, white = Messages(form), np.full((side, side), 255, np.uint8)
    file = storage(write_bag(tmp_path / "a", form, [(TOPIC, at, make.image(at, white, "mono8")) for at in TIMES]))
    data = file.read_bytes()
    end = data.rindex(white.tobytes()[:400])
    for length in range(end - 12000, end, 331):
        file.write_bytes(data[:length] + bytes(zeros))
        with Bag(file) as bag:
            frames = [message.data for _, _, message in bag.messages([TOPIC])]
        assert len(frames) > 10
        assert (np.array(frames) == 255).all(), length
        assert "cut off" in bag.problems[0]


@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3"])
def test_a_black_last_frame_is_no_cut(form, tmp_path):
    black = Messages(form).image(START, np.zeros((200, 200), np.uint8), "mono8")
    with Bag(write_bag(tmp_path / "a", form, [(TOPIC, START, black)])) as bag:
        assert (len(list(bag.messages([TOPIC]))), bag.problems) == (1, [])


def test_a_chunk_that_fails_its_checksum_is_not_served(tmp_path):
    path = tmp_path / "a.mcap"
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE, chunk_size=1)
        writer.start("ros2")
        channel = writer.register_channel(TOPIC, "cdr", 0)
        for time, data in enumerate([b"first", b"second", b"third"]):
            writer.add_message(channel, time, data, time)
        writer.finish()
    path.write_bytes(path.read_bytes().replace(b"second", b"sec\0\0\0"))
    with Bag(path) as bag:
        assert [bytes(record.data) for record in bag.records([TOPIC])] == [b"first", b"third"]
    assert "damaged" in bag.problems[0]


@pytest.mark.parametrize("form", ["sqlite3"])
def test_a_database_whose_name_is_not_utf8(whole, tmp_path):
    path, data = tmp_path / os.fsdecode(b"caf\xe9.db3"), storage(whole).read_bytes()
    path.write_bytes(data)
    assert read(path) == (COUNT, [])
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="UTF-8"):
        Bag(path)


@pytest.mark.parametrize("form", ["mcap"])
def test_a_part_that_the_metadata_does_not_list_is_named(whole, tmp_path, caplog):
    folder = shutil.copytree(whole, tmp_path / "run")
    shutil.copy(storage(whole), folder / "later.mcap")
    assert read(folder) == (COUNT, [])
    assert "later.mcap, which metadata.yaml does not list" in caplog.text


@pytest.mark.parametrize("form", ["ros1", "ros1-lz4"])
def test_the_open_chunk_of_an_active_ros1_bag_is_read(whole, tmp_path):
    """The recorder leaves the index's position, and the last chunk's sizes, at zero until it closes them."""
    data = bytearray(whole.read_bytes())
    struct.pack_into("<Q", data, data.index(b"index_pos=") + 10, 0)
    size = data.rindex(b"\x09\0\0\0size=") + 9
    (length,) = struct.unpack_from("<I", data, size + 4)
    struct.pack_into("<II", data, size, 0, 0)
    (tmp_path / "run.bag.active").write_bytes(data[: size + 8 + length])
    count, problems = read(tmp_path / "run.bag.active")
    assert count == COUNT
    assert "cut off after 120 messages" in problems[0]


@pytest.mark.parametrize("form", ["sqlite3"])
def test_messages_in_a_write_ahead_log_are_read_and_no_file_changes(whole, tmp_path):
    live, crashed = tmp_path / "live.db3", tmp_path / "crashed"
    shutil.copy(storage(whole), live)
    crashed.mkdir()
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 80").fetchall()
        database.execute("DELETE FROM messages WHERE id > 80")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        for name in ("live.db3", "live.db3-wal"):
            shutil.copy(tmp_path / name, crashed)
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    count, problems = read(crashed)
    assert (count, len(problems)) == (COUNT, 1)
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


@pytest.mark.parametrize("form", ["sqlite3"])
def test_a_humble_bag_has_no_definitions(whole, tmp_path):
    shutil.copy(storage(whole), tmp_path / "humble.db3")
    with closing(sqlite3.connect(tmp_path / "humble.db3", isolation_level=None)) as database:
        database.execute("DROP TABLE message_definitions")
    assert read(tmp_path / "humble.db3") == (COUNT, [])


@pytest.mark.parametrize(
    "options",
    [
        {"use_chunking": False},
        {"compression": CompressionType.LZ4, "chunk_size": 10**5},
        {"use_statistics": False, "repeat_channels": False, "repeat_schemas": False, "chunk_size": 10**5},
    ],
    ids=["unchunked", "lz4", "no summary"],
)
def test_mcap_from_its_own_writer(tmp_path, options):
    path, kind = tmp_path / "a.mcap", "sensor_msgs/msg/Image"
    with path.open("wb") as file:
        writer = Writer(file, **options)
        writer.start("ros2")
        schema = writer.register_schema(kind, "ros2msg", ROS2.generate_msgdef(kind, ros_version=2)[0].encode())
        channel, other = writer.register_channel(TOPIC, "cdr", schema), writer.register_channel("/log", "json", 0)
        for topic, time, message in messages("mcap"):
            data = bytes(ROS2.serialize_cdr(message, kind)) if topic == TOPIC else b"{}"
            writer.add_message(channel if topic == TOPIC else other, time, data, time)
        writer.finish()
    assert read(path) == (COUNT, [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 26 <= read(path)[0] <= 30


@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3", "sqlite3-file"])
def test_a_split_bag_plays_in_order_and_a_lost_part_is_named(form, tmp_path):
    folder, names = tmp_path / "split", []
    folder.mkdir()
    for part in range(12):
        made = write_bag(tmp_path / f"run_{part}", form, messages(form, range(5 * part, 5 * part + 5)))
        names.append(storage(made).name)
        shutil.move(storage(made), folder)
    assert read(folder) == (COUNT, [])
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}")
    (folder / names[11]).unlink()
    (folder / names[10]).write_bytes(b"")
    count, (empty, missing) = read(folder / "metadata.yaml")
    assert count == 50
    assert re.search("run_10.*empty", empty)
    assert re.search("run_11.*No such file", missing)


@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3"])
def test_a_bag_written_topic_by_topic_plays_by_time(form, tmp_path):
    with Bag(write_bag(tmp_path / "a", form, sorted(messages(form), key=lambda entry: entry[0]))) as bag:
        assert [time for _, time, _ in bag.messages(bag.types)] == [time + late for time in TIMES for late in (0, 1)]


@pytest.mark.parametrize("form", ["ros1-lz4"])
def test_a_damaged_chunk_loses_only_itself(whole, tmp_path):
    data = bytearray(whole.read_bytes())
    data[data.index(b"\x04\x22\x4d\x18", len(data) // 2)] = 0
    (tmp_path / "a.bag").write_bytes(data)
    with Bag(tmp_path / "a.bag") as bag:
        times = [time for _, time, _ in bag.messages([TOPIC])]
    assert (len(times), times[-1]) == (COUNT - 9, TIMES[-1])
    assert "damaged" in bag.problems[0]


@pytest.mark.parametrize("form", ["ros1", "ros1-lz4", "mcap", "mcap-storage", "mcap-message", "sqlite3", "mcap-file"])
def test_damage_raises_nothing_but_input_error(form, tmp_path):
    make, random = Messages(form), np.random.default_rng(2)
    small = [(TOPIC, time, make.image(time, PIXELS[0, :4, :4], "mono8")) for time in TIMES[:20]]
    file = storage(write_bag(tmp_path / "a", form, small))
    original = np.frombuffer(file.read_bytes(), np.uint8)
    places = np.flatnonzero(np.convolve((original != 0) & (original != 32), np.ones(5), "same"))
    for _ in range(60):
        data = original.copy()
        data[random.choice(places, 4)] = random.integers(0, 256, 4)
        file.write_bytes(data[: random.choice([len(data), random.integers(len(data))])])
        try:
            with Bag(file) as bag:
                assert len(list(bag.messages(bag.types))) <= 20
        except InputError as error:
            assert str(file) in str(error)


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"#ROSBAG V1.2\n", "not an MCAP file")])
def test_what_is_no_bag_is_named(tmp_path, data, cause):
    (tmp_path / "a.bag").write_bytes(data)
    with pytest.raises(InputError, match=f"a.bag: .*{cause}"):
        Bag(tmp_path / "a.bag")


@pytest.mark.parametrize("form", ["ros1", "mcap", "sqlite3"])
def test_memory_does_not_grow_with_the_bag(form, tmp_path):
    make, peaks = Messages(form), []
    for count in (100, 1000):
        frames = ((TOPIC, START + index, make.image(START, PIXELS[0], "mono8")) for index in range(count))
        path = write_bag(tmp_path / f"n{count}", form, frames)
        tracemalloc.start()
        with Bag(path) as bag:
            assert sum(1 for _ in bag.records([TOPIC])) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2**20


def test_real_recordings_read_as_rosbags_reads_them(data):
    for path in (data / "bags").iterdir():
        if path.name != "roboto_tiny.mcap":
            with AnyReader([path]) as reader, Bag(path) as bag:
                expected = sorted((time, link.topic, bytes(raw)) for link, time, raw in reader.messages())
                found = [(record.time, record.channel.topic, bytes(record.data)) for record in bag.records(bag.types)]
            assert sorted(found) == expected
