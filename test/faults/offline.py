"""Watching a process for attempts to reach the network."""

import os
import re
import shutil

import pytest

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


class Watch:
    """Any connection is refused under `prefix`, so none could leave."""

    def __init__(self, folder):
        self._home, self._trace = folder / "home", folder / "trace"
        self._home.mkdir()
        calls = ("-e", "trace=connect,sendto,sendmsg,sendmmsg", "-e", "inject=connect:error=ENETUNREACH")
        self.prefix = ("strace", "--daemonize", "--follow-forks", "--seccomp-bpf", "-s0", "-o", self._trace, *calls)
        # The libraries' telemetry keeps quiet where it sees signs of a CI.
        kept = {name: value for name, value in os.environ.items() if not re.match("CI$|GITHUB|XDG|ORT_", name)}
        self.environment = kept | {"HOME": str(self._home), "TMPDIR": str(self._home)}

    def reached(self):
        return [line for line in self._trace.read_text().splitlines() if "AF_INET" in line]

    def left_at_home(self):
        return [path for path in self._home.rglob("*") if path.is_file()]
