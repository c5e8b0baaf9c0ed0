"""Measures the threads, wake-ups, metric series and memory of the daemon and its gateway."""

import collections
import re
import time

from jobs import launch
from measures import (
    daemon_cpu_seconds,
    highest_pss_megabytes,
    pids,
    pss_megabytes,
    report,
    run_benchmark,
    stand_in,
    threads,
)
from whole_node import node_with_jobs

GRPCS = ("default-executo", "resolver-execut", "grpc", "event_engine", "timer_manager", "nexting")


def own_threads(daemon):
    """Returns the name and the procfs folder of each thread that is not gRPC's."""
    named = [
        ((task / "comm").read_text().strip(), task) for pid in pids(daemon) for task in threads(pid)
    ]
    return [(name, task) for name, task in named if not name.startswith(GRPCS)]


def count_threads(folder, cpus):
    with stand_in(folder, cpus) as daemon:
        daemon.json("status")
        ours = collections.Counter(name for name, _ in own_threads(daemon))
        everything = sum(len(threads(pid)) for pid in pids(daemon))
    print(f"Threads at {cpus} CPUs: {dict(ours)}, and {everything - ours.total()} of gRPC's")
    report(f"Threads that we start, at {cpus} CPUs", ours.total(), "", 8)


def wakeups_per_second(daemon, seconds=30):
    def sleeps():
        texts = [(task / "status").read_text() for _, task in own_threads(daemon)]
        return sum(
            int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", text, re.M)[1]) for text in texts
        )

    before = sleeps()
    time.sleep(seconds)
    return (sleeps() - before) / seconds


def launch_jobs(daemon):
    for job in range(192):
        launch(daemon, job + 1, f"{2 * job}-{2 * job + 1}", wait=job == 191)


def count_wakeups(folder):
    """With the longest interval there is time between sweeps, and between checkpoints of jobs."""
    with stand_in(folder, 384, "--interval", "60s") as daemon:
        daemon.scrape()
        time.sleep(1)
        report(
            "Wake-ups of all our threads between sweeps, with no jobs",
            wakeups_per_second(daemon),
            "/s",
            1,
        )
        launch_jobs(daemon)
        # A new job is looked at more often for 10 s, and a checkpoint comes with a sweep.
        time.sleep(12)
        rates = sorted(wakeups_per_second(daemon, 5) for _ in range(7))
        report("The same with 192 jobs, as the median of 5 s each", rates[3], "/s", 1)


def peak_megabytes(folder, cpus):
    """The highest memory through a checkpoint, with a job and two steps on every eight CPUs."""
    with node_with_jobs(folder, cpus, cpus // 8) as daemon:
        highest = highest_pss_megabytes(daemon, seconds=25)
    print(f"Memory with {cpus} CPUs and {cpus // 8} jobs: {highest:.0f} MB")
    return highest


def main(folder):
    for cpus in (8, 768):
        count_threads(folder, cpus)
    count_wakeups(folder)
    with stand_in(folder, 384) as daemon:
        daemon.json("status")
        report("Series with no jobs", len(daemon.scrape().series), "", 249)
        report("Memory of both processes (PSS) with no jobs", pss_megabytes(daemon), "MB", 64)
        launch_jobs(daemon)
        time.sleep(20)
        before = daemon_cpu_seconds(daemon)
        highest = highest_pss_megabytes(daemon, seconds=40)
        share = (daemon_cpu_seconds(daemon) - before) / 40
        report("The same with 192 jobs, at its highest", highest, "MB", 64)
        print(f"Both processes with 192 jobs, at 5 s: {share:.2%} of a CPU")
    growth = peak_megabytes(folder, 1920) / peak_megabytes(folder, 192)
    report("Memory for 10 times the CPUs, jobs and steps", growth, "x", 10)


if __name__ == "__main__":
    run_benchmark(main)
