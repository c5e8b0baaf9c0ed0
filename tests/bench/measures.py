"""Helpers for the benchmarks that measure the daemon's cost."""

import contextlib
import re
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BUILD, SOURCE, Daemon
from nvml import readers

ZEN5 = "turin-dense-9965-2s"
misses = []


def report(what, value, unit, limit):
    print(f"{what:60}{value:9.4g} {unit:3} {value / limit:5.2f} of its limit", flush=True)
    if value > limit:
        misses.append(what)


def run_benchmark(main):
    # Keep the benchmark's files out of /tmp, where an fsync may cost nothing.
    with tempfile.TemporaryDirectory(dir=SOURCE / "build") as folder:
        main(Path(folder))
    if misses:
        raise SystemExit(f"Above the limit: {'; '.join(misses)}")


def output(*command):
    command = list(map(str, command))
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@contextlib.contextmanager
def running(folder, program, *arguments, **options):
    daemon = Daemon(Path(tempfile.mkdtemp(dir=folder)) / "d", program, *arguments, **options)
    try:
        daemon.wait_until_serving()
        yield daemon
        daemon.stop()
    finally:
        daemon.process.kill()


@contextlib.contextmanager
def stand_in(folder, cpus, *arguments, **options):
    """Runs stand_in.cc's daemon. Each of its `groups` lists a real CPU and then perf events."""
    own = Path(tempfile.mkdtemp(dir=folder))
    arguments = ["--root", own / "root", "--cpus", cpus, *arguments]
    with (
        (own / "groups").open("w") as groups,
        running(own, BUILD / "tests/stand_in", *arguments, stdout=groups, **options) as daemon,
    ):
        daemon.groups = [line.split() for line in (own / "groups").read_text().splitlines()[1:]]
        assert min(daemon.scrape().values("source_up")) == 1, "a part of the plan is missing"
        yield daemon
        assert min(daemon.scrape().values("source_up", source="flops")) == 1


def threads(pid, name=""):
    """Returns the procfs folders of the process's threads whose names start with `name`."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text().startswith(name)]


def cpu_seconds(pid, name=""):
    return (
        sum(int((task / "schedstat").read_text().split()[0]) for task in threads(pid, name)) / 1e9
    )


def pids(daemon):
    return daemon.process.pid, daemon.gateway()


def daemon_cpu_seconds(daemon):
    """The CPU time of the daemon and its gateway, including threads that have ended."""
    clocks = [~pid << 3 | 2 for pid in pids(daemon)]  # As clock_getcpuclockid(3) makes them.
    return sum(map(time.clock_gettime, clocks))


def pss_megabytes(daemon):
    """The memory of all our processes, with each shared page divided among its users."""
    rollups = []
    for pid in (*pids(daemon), *readers(daemon)):
        # A GPU reader ends with its GPU's job.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            rollups.append(Path(f"/proc/{pid}/smaps_rollup").read_text())
    return sum(map(int, re.findall(r"^Pss:\s+(\d+)", "".join(rollups), re.M))) * 1024 / 1e6


def highest_pss_megabytes(daemon, seconds):
    """Samples the memory once a second for that long."""
    highest = 0
    for _ in range(seconds):
        time.sleep(1)
        highest = max(highest, pss_megabytes(daemon))
    return highest
