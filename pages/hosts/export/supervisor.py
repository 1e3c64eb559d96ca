"""A script that runs its arguments as a command, and kills that when standard input closes.

The exporter holds the other end of the pipe, which closes however it ends, even by SIGKILL.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil


def kill_descendants_at_end_of_input(exit_lock: threading.Lock) -> None:
    os.read(sys.stdin.fileno(), 1)
    with exit_lock:  # the child's death must not end this script before the others are killed
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()


if __name__ == "__main__":
    child, lock = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL), threading.Lock()
    threading.Thread(target=kill_descendants_at_end_of_input, args=[lock], daemon=True).start()
    exit_status = child.wait()
    with lock:
        sys.exit(exit_status)
