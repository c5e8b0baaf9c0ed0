"""Twenty minutes of scrapes, sessions, loans and jobs on 384 CPUs. Nothing may grow."""

import collections
import itertools
import os
import statistics
import threading
import time

from jobs import hook, launch, vanish
from measures import report, run_benchmark, stand_in

MINUTES, JOBS = 20, 48


def keep_up(action, stop, done):
    for turn in itertools.count():
        if stop.wait(0.5):
            return
        action(turn)
        done[action.__name__] += 1


def main(folder):
    config = f"web.job_series = true\njobs.slurm_user = '{os.getuid()}'"
    with stand_in(folder, 384, "--interval", "1s", config=config) as daemon:

        def scrapes(_):
            assert daemon.scrape().values("flops_total")

        def sessions(turn):
            group = ("MEM", "FLOPS", "VECTOR", "CPI")[turn % 4]
            assert daemon.json("session", "--group", group, "--duration", "1s")["metrics"]
            assert daemon.ctl("lend", "--cpus", turn % 384, "--", "true").returncode == 0

        def jobs(turn):
            if turn >= JOBS:
                vanish(daemon, 1 + turn - JOBS)
                assert hook(daemon, "epilog", 1 + turn - JOBS) == ""
            assert hook(daemon, "prolog", 1 + turn) == ""
            launch(daemon, 1 + turn, f"{turn % JOBS * 8}-{turn % JOBS * 8 + 7}", wait=False)

        stop, done = threading.Event(), collections.Counter()
        loads = [
            threading.Thread(target=keep_up, args=(action, stop, done), daemon=True)
            for action in (scrapes, sessions, jobs)
        ]
        for load in loads:
            load.start()
        samples = []
        for _ in range(MINUTES * 30):
            time.sleep(2)
            assert all(load.is_alive() for load in loads)
            samples.append((daemon.megabytes(), daemon.descriptors()))
        stop.set()
        for load in loads:
            load.join()
        peak = daemon.megabytes("VmHWM")

    print(f"{MINUTES} minutes with {dict(done)}. The medians of each quarter:")
    size = len(samples) // 4
    memory, descriptors = (
        [statistics.median(values[size * n : size * (n + 1)]) for n in range(4)]
        for values in zip(*samples, strict=True)
    )
    print(f"  Memory: {', '.join(f'{each:.1f}' for each in memory)}; descriptors: {descriptors}")
    # The first fills the caches, and the finished runs that linger.
    report("Memory: the last quarter against the second", memory[3] / memory[1], "x", 1.03)
    # A session that is open at the moment of a sample has some of its own.
    report("Descriptors that it gained since the second", descriptors[3] - descriptors[1], "", 8)
    report("Resident memory at its highest", peak, "MB", 48)


if __name__ == "__main__":
    run_benchmark(main)
