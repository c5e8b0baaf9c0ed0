"""CPU time beside `perf stat` for the same events, and beside node_exporter for a scrape."""

import collections
import contextlib
import os
import resource
import socket
import subprocess
import time

from harness import http
from measures import cpu_seconds, report, run_benchmark, stand_in

SCRAPES = 30


@contextlib.contextmanager
def peer(*command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(3)
            yield process
            assert process.poll() is None, command[0]
        finally:
            process.kill()


def cpu_share(pid, seconds):
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def against_perf_stat(folder, cpus, milliseconds):
    seconds = max(10, 6 * milliseconds / 1000)
    with stand_in(folder, cpus, "--interval", f"{milliseconds}ms") as daemon:
        time.sleep(1.5)
        ours = cpu_share(daemon.process.pid, seconds)
    # perf opens each group on every CPU. It prints nothing, which only saves it time.
    kinds = collections.Counter(",".join(events) for _, *events in daemon.groups)
    groups = [f"{{{kind}}}" for kind, n in kinds.items() for _ in range(n // os.cpu_count())]
    with peer("perf", "stat", "-a", f"-I{milliseconds}", "--quiet", "-e", ",".join(groups)) as perf:
        theirs = cpu_share(perf.pid, seconds)
    what = f"{cpus} CPUs at {milliseconds} ms: CPU time, against perf stat's {theirs:.3%}"
    report(what, 100 * ours, "%", 100 * theirs)


def against_node_exporter(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (
        stand_in(folder, 384) as daemon,
        peer("prometheus-node-exporter", f"--web.listen-address={address}") as exporter,
    ):

        def used():
            return cpu_seconds(daemon.process.pid, "civetweb"), cpu_seconds(exporter.pid)

        for scrape in range(-3, SCRAPES):
            if scrape == 0:
                before = used()
            daemon.scrape()
            http.open(f"http://{address}/metrics", timeout=30).read()
        ours, theirs = (1e3 * (b - a) / SCRAPES for a, b in zip(before, used(), strict=True))
    report(f"CPU time of a scrape, against node_exporter's {theirs:.1f} ms", ours, "ms", theirs / 6)


def main(folder):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    for milliseconds in (100, 1000, 5000):
        against_perf_stat(folder, os.cpu_count(), milliseconds)
    against_perf_stat(folder, 384, 1000)
    against_node_exporter(folder)


if __name__ == "__main__":
    run_benchmark(main)
