"""What the benchmarks of cost share."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, SOURCE, Daemon

ZEN5 = "turin-dense-9965-2s"
misses = []


def report(what, value, unit, limit):
    print(f"{what:60}{value:9.4g} {unit:3} {value / limit:5.2f} of its limit", flush=True)
    if value > limit:
        misses.append(what)


def run_benchmark(main):
    # Not in /tmp, where a sync may cost nothing.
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
    """stand_in.cc's daemon. Its `groups` are lists of a real CPU and of events."""
    own = Path(tempfile.mkdtemp(dir=folder))
    arguments = ["--root", own / "root", "--cpus", cpus, *arguments]
    with (
        (own / "groups").open("w") as groups,
        running(own, BUILD / "tests/stand_in", *arguments, stdout=groups, **options) as daemon,
    ):
        daemon.groups = [line.split() for line in (own / "groups").read_text().splitlines()[1:]]
        yield daemon
        assert min(daemon.scrape().values("source_up")) == 1, "a part of the plan is missing"


def threads(pid, name=""):
    """The folders of those whose names begin so."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text().startswith(name)]


def cpu_seconds(pid, name=""):
    return (
        sum(int((task / "schedstat").read_text().split()[0]) for task in threads(pid, name)) / 1e9
    )
