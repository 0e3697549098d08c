"""What every verb shares."""

import sys

from yolov14_core.cli.main import main


def test_a_verb_that_cannot_be_imported_gives_one_line(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "yolov14_core.cli.train", raising=False)
    monkeypatch.setitem(sys.modules, "yolov14_core.train.data", None)
    assert main(["train", "--data", "pictures"]) == 1
    assert capsys.readouterr().err.startswith("yolov14: Training needs PyTorch")


def test_full_memory_gives_one_line(monkeypatch, capsys):
    monkeypatch.setattr("yolov14_core.cli.detect.run", lambda args: bytearray(2**62))
    assert main(["detect", "photo.jpg"]) == 1
    assert capsys.readouterr().err == "yolov14: out of memory\n"
