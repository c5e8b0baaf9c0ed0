"""Threads, series and memory of the daemon on a Zen 5 node."""

import collections
import time

from jobs import launch
from measures import cpu_seconds, report, run_benchmark, stand_in, threads

GRPCS = ("default-executo", "resolver-execut", "grpc", "event_engine", "timer_manager", "nexting")


def count_threads(folder, cpus):
    with stand_in(folder, cpus) as daemon:
        daemon.json("status")
        names = [(task / "comm").read_text().strip() for task in threads(daemon.process.pid)]
    ours = collections.Counter(name for name in names if not name.startswith(GRPCS))
    print(f"Threads at {cpus} CPUs: {dict(ours)}, and {len(names) - ours.total()} of gRPC's")
    return ours.total()


def main(folder):
    few, many = count_threads(folder, 8), count_threads(folder, 768)
    report("Threads that we start at 768 CPUs, against 8", many, "", few)
    with stand_in(folder, 384) as daemon:
        daemon.json("status")
        report("Series with no jobs", len(daemon.scrape().series), "", 249)
        report("Resident memory with no jobs", daemon.megabytes(), "MB", 48)
        for job in range(192):
            launch(daemon, job + 1, f"{2 * job}-{2 * job + 1}", wait=job == 191)
        time.sleep(20)
        before = cpu_seconds(daemon.process.pid)
        time.sleep(40)
        share = (cpu_seconds(daemon.process.pid) - before) / 40
        report("Resident memory with 192 jobs, at its highest", daemon.megabytes("VmHWM"), "MB", 48)
        print(f"The whole daemon with 192 jobs, at 5 s: {share:.2%} of a CPU")


if __name__ == "__main__":
    run_benchmark(main)
