"""Measures a sweep of 384 Zen 5 CPUs: its system calls, and the time in the daemon's own code."""

import collections
import contextlib
import re
import statistics
import subprocess
import tempfile

from harness import BUILD, FuseNode, wait_for
from measures import ZEN5, output, report, run_benchmark, running, stand_in, threads


def calls_of_a_sweep(daemon):
    """Returns strace's lines for the sweep with the median number of system calls."""
    (sampler,) = threads(daemon.process.pid, "sampler")
    command = ["timeout", "20", "strace", "-y", "-p", sampler.name]
    trace = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    # A sweep runs from the read of the list of online CPUs until the thread sleeps.
    sweeps = re.findall(r"(?ms)^openat[^\n]*/cpu/online.*?FUTEX_WAIT", trace)
    return sorted((sweep.splitlines() for sweep in sweeps), key=len)[len(sweeps) // 2]


def count_calls(folder):
    with stand_in(folder, 384) as daemon:
        calls = calls_of_a_sweep(daemon)
    # Each CPU has two perf groups, so that one can be closed for a profiler while FLOPs are still
    # counted.
    report("perf: system calls in a sweep", len(calls), "", 2 * 384 + 66)
    print(f"  {sum('perf_event' in call for call in calls)} of them read a group")

    with contextlib.closing(FuseNode(folder / "fuse", ZEN5, "")) as node:
        wait_for(node.mounted, "the FUSE mount")
        with running(folder, "rooflined", "--root", node.root, "--access", "msr") as daemon:
            calls = calls_of_a_sweep(daemon)
    cpus = collections.Counter(re.findall(r"/dev/cpu/(\d+)/msr", "".join(calls)))
    report("msr: register accesses in a sweep", cpus.total(), "", 5400)
    print(f"  {len(calls) - cpus.total()} other system calls")
    print(f"  {statistics.median(cpus.values()):g} for most CPUs, {max(cpus.values())} at most")
    return cpus


def run_own_work(*arguments):
    with tempfile.TemporaryDirectory() as state:
        return [float(word) for word in output(BUILD / "tests/own_work", *arguments, state).split()]


def count_added_reads():
    """Prints what jobs that share the node add to a sweep, from the reads on a simulated node."""
    files, counts, settings, listings = map(int, run_own_work("perf", 384, 192, "warm")[2:])
    caches, cores = 384 // 8, 384
    # A file takes an open, two reads and a close. A listing takes an open, an fstat, two fcntl,
    # two getdents and a close.
    print(f"192 jobs add {4 * files + 7 * listings + cores} system calls to a sweep")
    print(f"  {files} files of resctrl, {listings} of its directories, and {cores} cores' energy")
    # The kernel reads a count on a CPU of its L3 cache, and an event's setting in every cache.
    of_cache = counts // caches + settings
    print(f"192 jobs add {of_cache * caches + cores} interrupts to a sweep")
    print(f"  {of_cache} in each of {caches} L3 caches, and 1 on each core")
    return of_cache


def report_stolen_time(msr_accesses, of_cache):
    """Multiplies the interrupts of the CPU that gets the most by what one costs a busy CPU."""
    rounds = [output(BUILD / "tests/visits").splitlines()[1].split() for _ in range(5)]
    each = statistics.median(float(lost) - float(anyway) for lost, anyway, _ in rounds) / 13
    print(f"An interrupt takes {each * 1e6:.1f} us from a busy CPU")
    # On perf, a socket's first CPU has its own two groups, twelve UMCs, the energy and the clock.
    for access, counts in (("perf", {0: 16}), ("msr", msr_accesses)):
        most = max(
            count + 1 + (of_cache if int(cpu) % 8 == 0 else 0) for cpu, count in counts.items()
        )
        report(
            f"{access}: time that {most} interrupts in 5 s take", 100 * most * each / 5, "%", 0.002
        )


def own_work(access, cpus, jobs, caches, runs=1):
    """Returns the median milliseconds that a sweep and a checkpoint take."""
    times = [run_own_work(access, cpus, jobs, caches)[:2] for _ in range(runs)]
    return [1e3 * statistics.median(each) for each in zip(*times, strict=True)]


def main(folder):
    report_stolen_time(count_calls(folder), count_added_reads())
    for access in ("perf", "msr"):
        alone = own_work(access, 384, 0, "cold", runs=3)[0]
        report(f"{access}: our own work in a cold sweep with no jobs", alone, "ms", 1)
        cold, checkpoint = own_work(access, 384, 48, "cold", runs=3)
        print(f"  {cold:.2f} ms with 48 jobs and 96 steps; a checkpoint takes {checkpoint:.1f} ms")
        big_cold, big_checkpoint = own_work(access, 3840, 480, "cold", runs=3)
        report(f"{access}: a sweep of 10 times the CPUs, jobs and steps", big_cold / cold, "x", 10)
        report(f"{access}: a checkpoint of them", big_checkpoint / checkpoint, "x", 10)


if __name__ == "__main__":
    run_benchmark(main)
