import sys

from yolov14_core import progress


def test_a_log_gets_lines_on_standard_error(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    assert list(progress.track("ab", "Working")) == ["a", "b"]
    assert capsys.readouterr() == ("", "Working: 1 of 2 frames\nWorking: 2 of 2 frames\n")


def test_a_terminal_gets_a_bar_that_leaves_results_and_names_alone(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    for item in progress.track("ab", "[/odd].bag"):
        print(item)
    out, err = capsys.readouterr()
    assert out == "a\nb\n"
    assert "[/odd].bag" in err
    assert "2/2" in err
