import json
import pickle
import re
import shutil

import numpy as np
import PIL.Image
import pytest
from evaluate.sets import OBJECTS, coco_document, write_coco, write_pictures, write_visdrone, write_yolo

from yolov14_core.errors import InputError
from yolov14_core.evaluate import read_labelled
from yolov14_core.evaluate.labelled import ANY_CLASS

WRITERS = {"coco": write_coco, "yolo": write_yolo, "visdrone": write_visdrone}
LABEL_FILES = {"coco": "annotations.json", "yolo": "labels/val/a.txt", "visdrone": "annotations/a.txt"}


def assert_clean(labelled):
    person = "pedestrian" if "pedestrian" in labelled.class_names else "person"
    assert [sample.frame.source[0] for sample in labelled.samples] == list(OBJECTS)
    for sample, objects in zip(labelled.samples, OBJECTS.values(), strict=True):
        names = [labelled.class_names[index] for index in sample.labels.class_ids]
        assert names == [(person, "car")[index] for index, _ in objects]
        np.testing.assert_allclose(sample.labels.boxes, np.reshape([box for _, box in objects], (-1, 4)), atol=1e-9)
        assert not sample.labels.crowd.any()


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\n" + text.replace(b"\n", b" \n\n"),
        bytes.rstrip,
    ],
    ids=["clean", "bom", "crlf", "cr", "blank lines", "no last newline"],
)
def test_files_as_people_save_them(tmp_path, kind, resave):
    WRITERS[kind](tmp_path)
    for file in tmp_path.rglob("*"):
        if file.suffix in (".txt", ".yaml", ".json"):
            file.write_bytes(resave(file.read_bytes()))
    assert_clean(pickle.loads(pickle.dumps(read_labelled(tmp_path))))


@pytest.mark.parametrize("kind", WRITERS)
def test_upper_case_extensions_and_hidden_files(tmp_path, kind):
    WRITERS[kind](tmp_path)
    for file in [file for file in tmp_path.rglob("*") if file.is_file()]:
        file.rename(file.with_suffix(file.suffix.upper()))
        file.with_name(f"._{file.name}").write_bytes(b"\x00\x05\x16\x07")
    assert_clean(read_labelled(tmp_path))


@pytest.mark.parametrize("kind", ["yolo", "visdrone"])
def test_files_without_a_partner_are_listed(tmp_path, kind):
    folder = (WRITERS[kind](tmp_path) / LABEL_FILES[kind]).parent
    (folder / "c.txt").rename(folder / "stray.txt")
    labelled = read_labelled(tmp_path)
    assert_clean(labelled)
    assert "no label file" in labelled.notes[0] and "c.jpg" in labelled.notes[0]
    assert "no picture" in labelled.notes[1] and "stray.txt" in labelled.notes[1]


@pytest.mark.parametrize(
    "line", ["0;0;50;25;1;4;0;0", "0\t0\t50\t25\t1\t4", '"0","0","50","25","1","4","0","0"\n,,,,,,,']
)
def test_visdrone_lines_from_a_spreadsheet(tmp_path, line):
    (write_visdrone(tmp_path) / "annotations/b.txt").write_text(line)
    assert_clean(read_labelled(tmp_path))


def test_yolo_labels_that_are_all_missing_are_an_error(tmp_path):
    shutil.rmtree(write_yolo(tmp_path) / "labels")
    with pytest.raises(InputError, match=r"No picture has a label file.*labels/val"):
        read_labelled(tmp_path)


@pytest.mark.parametrize(
    ("extra", "line"),
    [
        ("", "1.0\t0 0  0.25 0.1  0.2 0.25  0.1 2e-1"),
        ("kpt_shape: [1, 2]\n", "1 0.125 0.125 0.25 0.25 0.9 0.9"),
    ],
    ids=["polygon", "keypoints"],
)
def test_yolo_shapes_become_their_boxes(tmp_path, extra, line):
    (write_yolo(tmp_path) / "labels/val/b.txt").write_text(line)
    (tmp_path / "data.yaml").write_text(f"{extra}val: images/val\nnames: [person, car]")
    assert_clean(read_labelled(tmp_path))


@pytest.mark.parametrize(
    "splits",
    [
        "path: /gone/elsewhere\nval: images/val",
        "path: images\nval: val",
        "val: ../images/val",
        "valid: [images\\val]",
        "val: list.txt",
    ],
)
def test_yolo_ways_to_name_a_split(tmp_path, splits):
    root = write_yolo(tmp_path / "set")
    (root / "list.txt").write_text(f"./images/val/a.jpg\nimages\\val\\b.jpg\n{root}/images/val/c.jpg\n")
    (root / "data.yaml").write_text(f"{splits}\ntest:\nnames: [person, car]")
    assert_clean(read_labelled(root / "data.yaml"))


def test_splits_are_kept_apart(tmp_path):
    yolo = write_yolo(write_yolo(tmp_path / "yolo"), "train", ".png")
    assert read_labelled(yolo, "train").samples[0].frame.source == "a.png"
    assert read_labelled(yolo).samples[0].frame.source == "a.jpg"
    with pytest.raises(InputError, match=r"no 'test' split\. It has train, val"):
        read_labelled(yolo, "test")

    (tmp_path / "coco/annotations").mkdir(parents=True)
    for split in "train", "val":
        write_pictures(tmp_path / f"coco/{split}2017")
        for kind in "instances", "captions":
            (tmp_path / f"coco/annotations/{kind}_{split}2017.json").write_text(json.dumps(coco_document()))
    assert read_labelled(tmp_path / "coco").files[1].parent.name == "val2017"
    assert read_labelled(tmp_path / "coco", "train").files[1].parent.name == "train2017"
    with pytest.raises(InputError, match="no 'train' split"):
        read_labelled(write_coco(tmp_path / "whole"), "train")


def test_yolo_names_stay_text_and_sub_folders_are_cameras(tmp_path):
    write_yolo(write_yolo(tmp_path), "train")
    (tmp_path / "data.yaml").write_text("val: images\nnames: [no, 007]")
    labelled = read_labelled(tmp_path)
    assert labelled.class_names == ("no", "007")
    assert [sample.camera_name for sample in labelled.samples] == ["train"] * 3 + ["val"] * 3


def test_a_looping_link_and_a_damaged_picture_leave_the_set_whole(tmp_path):
    folder = write_yolo(tmp_path) / "images/val"
    (folder / "again").symlink_to(folder)
    (folder / "b.jpg").write_bytes(b"")
    assert [sample.frame.source for sample in read_labelled(tmp_path).samples] == ["a.jpg", "b.jpg", "c.jpg"]


def test_ignored_regions_and_crowds(tmp_path):
    (write_visdrone(tmp_path / "v") / "annotations/a.txt").write_text(
        "1,1,5,5,0,0,0,0,\n1,1,5,5,0,11,0,0\n1,1,5,5,0,4,0,0"
    )
    labels = read_labelled(tmp_path / "v").samples[0].labels
    assert labels.class_ids.tolist() == [ANY_CLASS, ANY_CLASS, 3]
    assert labels.crowd.all()

    document = coco_document()
    document["annotations"][0] |= {"iscrowd": 1, "area": 7}
    labels = read_labelled(write_coco(tmp_path / "c", document)).samples[0].labels
    assert labels.crowd.tolist() == [True, False]
    assert labels.areas.tolist() == [7, 80 * 30]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, orientation):
    """A label sits on the white patch of the picture as it is decoded, whichever pixels it was drawn on."""
    stored = np.zeros((100, 200, 3), np.uint8)
    stored[8:40, 16:64] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    document = coco_document()
    document["annotations"] = [{"image_id": "a", "category_id": 1, "bbox": [16, 8, 48, 32]}]
    file = write_coco(tmp_path / "coco", document) / "images/a.jpg"
    PIL.Image.fromarray(stored).save(file, exif=exif)
    sample = read_labelled(tmp_path / "coco").samples[0]
    rows, columns = np.nonzero(sample.frame.picture.bgr()[..., 0] > 127)
    if orientation not in (2, 3, 4):  # The stated size cannot tell these from labels drawn on the picture as shown.
        assert sample.labels.boxes.tolist() == [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]

    shutil.copy(file, write_yolo(tmp_path / "yolo") / "images/val/b.jpg")
    expected = [0, 0, 25, 50] if orientation >= 5 else [0, 0, 50, 25]
    assert read_labelled(tmp_path / "yolo").samples[1].labels.boxes.tolist() == [expected]


@pytest.mark.parametrize(
    ("kind", "line", "cause"),
    [
        ("yolo", "0 0.5 0.5 0.1", "3 number"),
        ("yolo", "0 0.5 0.5 0.1 0.1 0.9", "5 number"),
        ("yolo", "0 0,5 0,5 0,1 0,1", "'0,5' is not a number"),
        ("yolo", "0 nan 0.5 0.1 0.1", "'nan' is not a number"),
        ("yolo", "2 0.5 0.5 0.1 0.1", "class 2 is not among"),
        ("yolo", "0 100 50 20 20", "fractions"),
        ("yolo", "0 0.5 0.5 -0.1 0.1", "negative"),
        ("visdrone", "#N/A,2,3,4,1,1,0,0", "'#N/A' is not a number"),
        ("visdrone", "1,2,3", "8 numbers"),
        ("visdrone", "1,2,3,4,1,12,0,0", "category is 12"),
        ("visdrone", "1,2,x,4,1,1,0,0", "'x' is not a number"),
    ],
)
def test_a_broken_line_is_named(tmp_path, kind, line, cause):
    file = WRITERS[kind](tmp_path) / LABEL_FILES[kind]
    file.write_text(f"{file.read_text()}\n{line}\n")
    with pytest.raises(InputError, match=rf"{re.escape(str(file))}, line 4: .*{cause}"):
        read_labelled(tmp_path)


@pytest.mark.parametrize(
    ("part", "change", "cause"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, r"annotations\[1\]: 'bbox' must be"),
        ("annotations", {"bbox": None}, r"annotations\[1\]: it has no 'bbox'"),
        ("annotations", {"image_id": 9}, "no image has the id 9"),
        ("annotations", {"category_id": 9}, "no category has the id 9"),
        ("images", {"id": "a"}, "id a is used twice"),
        ("images", {"file_name": "gone.jpg"}, "1 of its 3 pictures cannot be found: gone.jpg"),
        ("images", {"width": 400}, "b.jpg is 400×100, but it is 200×100"),
    ],
)
def test_a_broken_coco_entry_is_named(tmp_path, part, change, cause):
    document = coco_document()
    document[part][1] |= change
    with pytest.raises(InputError, match=cause):
        read_labelled(write_coco(tmp_path, document))


@pytest.mark.parametrize(("kind", "name"), [*LABEL_FILES.items(), ("yolo", "data.yaml")])
def test_no_damage_crashes_a_reader(tmp_path, kind, name):
    file = WRITERS[kind](tmp_path) / name
    clean, rng, refused = file.read_bytes(), np.random.default_rng(0), 0
    junk = [
        b"",
        b"\n",
        b"\x00",
        b"\xff",
        b"-",
        b"[",
        b"{",
        b"[]",
        b"{}",
        b'"',
        b":",
        b",",
        b"1e999",
        b"null",
        b"~",
        b"*a",
    ]
    for _ in range(200):
        start = rng.integers(len(clean))
        file.write_bytes(clean[:start] + junk[rng.integers(len(junk))] + clean[start + rng.integers(6) :])
        try:
            assert all(np.isfinite(sample.labels.boxes).all() for sample in read_labelled(tmp_path).samples)
        except InputError as error:
            assert str(tmp_path) in str(error)
            refused += 1
    assert refused > 50
