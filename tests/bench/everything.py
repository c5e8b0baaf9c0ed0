"""Measures all our processes on 384 CPUs with 48 jobs, two steps in each, and eight busy GPUs."""

import time

from measures import cpu_seconds, highest_pss_megabytes, pids, report, run_benchmark
from nvml import readers
from whole_node import JOBS, start_job, whole_node

SECONDS = 40


def main(folder):
    with whole_node(folder) as daemon:
        for job in range(1, JOBS + 1):
            start_job(daemon, job)
        time.sleep(15)
        record = daemon.json("job", 1)
        assert len(record["steps"]) >= 2 and record["gpu_busy_share"]["value"] > 0.8
        names = ["The daemon", "The gateway"] + ["A GPU reader"] * len(readers(daemon))
        processes = [*pids(daemon), *readers(daemon)]
        before = list(map(cpu_seconds, processes))
        highest = highest_pss_megabytes(daemon, SECONDS)
        for name, pid, used in zip(names, processes, before, strict=True):
            print(f"{name}: {(cpu_seconds(pid) - used) / SECONDS:.3%} of one CPU")
        report("Memory of all our processes (PSS), at its highest", highest, "MB", 64)


if __name__ == "__main__":
    run_benchmark(main)
