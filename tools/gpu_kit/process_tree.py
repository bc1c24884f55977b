"""The part of psutil that lit needs for its time limit. The kit carries it by that
name, because the real one is compiled for a single version of Python."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path


class NoSuchProcess(Exception):
    pass


def parent_of(folder: Path) -> int | None:
    try:
        return int((folder / "stat").read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None


@dataclass
class Process:
    pid: int

    def children(self, recursive: bool) -> list["Process"]:
        folders = Path("/proc").glob("[0-9]*")
        found = [Process(int(f.name)) for f in folders if parent_of(f) == self.pid]
        return found + [p for child in found if recursive for p in child.children(True)]

    def kill(self) -> None:
        try:
            os.kill(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            raise NoSuchProcess from None
