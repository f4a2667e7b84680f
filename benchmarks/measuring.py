"""What the benchmarks share."""

from pathlib import Path


def peak_megabytes() -> float:
    """Of this process, on Linux. getrusage would include its parent's peak."""
    kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kibibytes) * 1024 / 1e6
