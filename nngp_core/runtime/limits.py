"""The platform, and the CPU and memory limits that Linux control groups put on this process."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

IS_BROWSER = sys.platform == "emscripten"  # Pyodide: no threads, and 32-bit addresses
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def get_cpu_count() -> int:
    """Count the CPUs that this process may use, given its affinity mask and cgroup quota."""
    counts = [os.process_cpu_count() or 1]
    for directory in _find_cgroup_directories("cpu"):
        fields = _read_fields(directory, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(fields) == 2 and fields[0].isdigit():  # no quota is "max" in v2 and -1 in v1
            counts.append(math.ceil(int(fields[0]) / int(fields[1])))
    return min(counts)


def get_cgroup_free_memory() -> float:
    """Get the bytes left under the tightest cgroup memory limit, or infinity without one."""
    free_bytes = math.inf
    for directory in _find_cgroup_directories("memory"):
        limit = _read_fields(directory, "memory.max", "memory.limit_in_bytes")
        usage = _read_fields(directory, "memory.current", "memory.usage_in_bytes")
        if limit and usage and limit[0].isdigit():
            fields = _read_fields(directory, "memory.stat")
            statistics = dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
            page_cache = sum(  # counted as usage, but reclaimed on demand
                statistics.get(f"total_{name}", statistics.get(name, 0))
                for name in ("active_file", "inactive_file")
            )
            free_bytes = min(free_bytes, int(limit[0]) - int(usage[0]) + page_cache)
    return free_bytes


def _find_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup (v1 or v2) and its ancestors, whose limits all apply."""
    for line in _read_text(CGROUP_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, group = CGROUP_ROOT / (controllers and controller), Path(path.lstrip("/"))
            yield from (mount / ancestor for ancestor in (group, *group.parents))


def _read_fields(directory: Path, *names: str) -> list[str]:
    return [field for name in names for field in _read_text(directory / name).split()]


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except OSError:
        return ""
