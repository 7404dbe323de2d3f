"""Times a command as a user meets it: start-up included, output thrown away."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: int

    def __str__(self) -> str:
        return f"{self.wall_s:.3f} s wall, {self.cpu_s:.3f} s CPU, {self.peak_mb} MB"


def timed(command: Command) -> Timing:
    """Runs the command once. It must succeed."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    wall_s = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Timing(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def fastest(command: Command, runs: int) -> Timing:
    """The quickest of several runs, which is the one that the rest of the machine disturbed least."""
    return min(timed(command) for _ in range(runs))
