"""Compares the daemon's CPU time with that of `perf stat` and of node_exporter."""

import collections
import contextlib
import os
import resource
import socket
import subprocess
import time

from harness import http
from measures import cpu_seconds, daemon_cpu_seconds, pids, report, run_benchmark
from whole_node import JOBS, node_with_jobs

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


def cpu_share(processes, seconds):
    before = sum(map(cpu_seconds, processes))
    time.sleep(seconds)
    return (sum(map(cpu_seconds, processes)) - before) / seconds


def seconds_of_a_move():
    """The CPU time in which a thread moves to another CPU, as perf stat does for each CPU."""
    cpus, moves = sorted(os.sched_getaffinity(0)), 2000
    start = time.thread_time()
    for move in range(moves):
        os.sched_setaffinity(0, [cpus[move % len(cpus)]])
    os.sched_setaffinity(0, cpus)
    return (time.thread_time() - start) / moves


def against_perf_stat(folder, cpus, milliseconds, jobs=0):
    # With jobs, the time includes two of their checkpoints.
    seconds = max(40 if jobs else 10, 6 * milliseconds / 1000)
    with node_with_jobs(folder, cpus, jobs, "--interval", f"{milliseconds}ms") as daemon:
        time.sleep(1.5)
        ours = cpu_share(pids(daemon), seconds)
    # perf opens each group on every CPU. --quiet saves it the printing, so the comparison favours
    # perf.
    kinds = collections.Counter(",".join(events) for _, *events in daemon.groups)
    groups = [f"{{{kind}}}" for kind, n in kinds.items() for _ in range(n // os.cpu_count())]
    with peer("perf", "stat", "-a", f"-I{milliseconds}", "--quiet", "-e", ",".join(groups)) as perf:
        theirs = cpu_share([perf.pid], seconds)
    what = f"{cpus} CPUs, {jobs} jobs, {milliseconds} ms: against perf stat's {theirs:.3%}"
    report(what, 100 * ours, "%", 100 * theirs)


def against_node_exporter(folder, jobs):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with (
        node_with_jobs(folder, 384, jobs) as daemon,
        peer("prometheus-node-exporter", f"--web.listen-address={address}") as exporter,
    ):

        def used():
            sweeps = cpu_seconds(daemon.process.pid, ("sampler", "jobs"))
            return daemon_cpu_seconds(daemon) - sweeps, cpu_seconds(exporter.pid)

        for scrape in range(-3, SCRAPES):
            if scrape == 0:
                before = used()
            daemon.scrape()
            http.open(f"http://{address}/metrics", timeout=30).read()
        ours, theirs = (1e3 * (b - a) / SCRAPES for a, b in zip(before, used(), strict=True))
    what = f"A scrape with {jobs} jobs, against node_exporter's {theirs:.1f} ms"
    report(what, ours, "ms", theirs / 14)


def main(folder):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    for milliseconds in (100, 1000, 5000):
        against_perf_stat(folder, os.cpu_count(), milliseconds)
    for jobs in (0, JOBS):
        against_perf_stat(folder, 384, 1000, jobs)
    print(f"A move to another CPU takes {seconds_of_a_move() * 1e6:.0f} us of CPU time")
    for jobs in (0, JOBS):
        against_node_exporter(folder, jobs)


if __name__ == "__main__":
    run_benchmark(main)
