"""How long hooks and queries take, with the real programs on a simulated node of 384 CPUs."""

import contextlib
import os
import shutil
import signal
import sqlite3
import statistics
import time

import api
import grpc
from jobs import SCOPE, hook, launch, vanish
from measures import ZEN5, pss_megabytes, report, run_benchmark, running

JOBS = 192
RECORDS = 100_000
ROUNDS = 9


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_epilogs(daemon):
    def one(job):
        launch(daemon, job, "0-47", wait=False)
        hook(daemon, "prolog", job)
        time.sleep(0.3)
        vanish(daemon, job)
        start = time.perf_counter()
        assert hook(daemon, "epilog", job) == ""
        return 1e3 * (time.perf_counter() - start)

    times = [one(RECORDS + job) for job in range(1, 42)]
    report("The Epilog hook, until the record is durable", statistics.median(times), "ms", 31)


def end_all_at_once(daemon):
    for cpu in range(JOBS):
        launch(daemon, cpu + 1, str(cpu), wait=cpu == JOBS - 1)
    request = api.messages("job_service").EndJobRequest
    options = [("grpc.use_local_subchannel_pool", 1)]
    channels = [grpc.insecure_channel(f"unix:{daemon.socket}", options) for _ in range(JOBS)]

    def end_all():
        calls = [
            channel.unary_unary("/rooflined.v1.JobService/EndJob").future(
                request(job_id=str(job), uid=1000).SerializeToString(), timeout=30
            )
            for job, channel in enumerate(channels, 1)
        ]
        for call in calls:
            call.result()

    seconds = timed(end_all)
    daemon.stop(signal.SIGKILL)
    with contextlib.closing(sqlite3.connect(daemon.state_dir / "jobs.db")) as store:
        assert store.execute("SELECT count(ended) FROM runs").fetchone() == (JOBS,)
    report(f"{JOBS} concurrent EndJob calls, until all are durable", seconds, "s", 2)


def fill_store(daemon, records):
    """Adds copies of the oldest run until there are that many records. They are a minute apart, and
    spread over 100 users and 10 accounts.
    """
    with contextlib.closing(sqlite3.connect(daemon.state_dir / "jobs.db")) as store, store:
        key, state, blob, checkpoint, timeline = store.execute(
            "SELECT key, state, record, checkpoint, timeline FROM runs JOIN timelines USING (key)"
            " ORDER BY key LIMIT 1"
        ).fetchone()
        (stored,) = store.execute("SELECT count(*) FROM runs").fetchone()
        record = api.messages("job").JobRecord.FromString(blob)
        for job in range(stored + 1, records + 1):
            key -= 60 * 10**9
            record.job_id, record.uid = str(job), 2000 + job % 100
            record.details.account = account = f"account{job % 10}"
            row = key, record.job_id, record.uid, account, state, key, record.SerializeToString()
            store.execute("INSERT INTO runs VALUES (?,?,1,?,?,?,?,0,?,?)", (*row, checkpoint))
            store.execute("INSERT INTO timelines VALUES (?, ?)", (key, timeline))


def query(daemon, *arguments):
    def ask():
        result = daemon.ctl(*arguments)
        assert result.returncode == 0 and result.stdout, result.stderr

    seconds = statistics.median(timed(ask) for _ in range(ROUNDS))
    report(f"rooflinectl {' '.join(arguments)}", 1e3 * seconds, "ms", 100)
    return seconds


def query_store(daemon, records):
    """Returns each query's time on a store of that size, and the daemon's memory afterwards."""
    daemon.stop()
    fill_store(daemon, records)
    daemon.start_again()
    print(f"With {records:,} records, medians from process start to exit:")
    queries = [f"job {records // 2}", "jobs", "jobs --user 2042 --before 3d", "jobs --csv"]
    return [query(daemon, *each.split()) for each in queries], pss_megabytes(daemon)


def hung_hook(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    seconds = timed(lambda: hook(daemon, "epilog", 1))
    daemon.process.send_signal(signal.SIGCONT)
    report("The Epilog hook, with the daemon stopped", seconds, "s", 2)


def main(folder):
    config = f"jobs = {{slurm_user = '{os.getuid()}', retention_megabytes = 1000}}"
    with running(folder, "rooflined-sim", "--machine", ZEN5, config=config) as daemon:
        end_all_at_once(daemon)
        shutil.rmtree(daemon.cgroups / SCOPE)
        daemon.start_again()
        daemon.json("job", 1)
        small_times, small_memory = query_store(daemon, RECORDS // 10)
        times, memory = query_store(daemon, RECORDS)
        growth = max(big / small for big, small in zip(times, small_times, strict=True))
        report("10 times the records: the query whose time grows most", growth, "x", 10)
        report("10 times the records: memory (PSS)", memory / small_memory, "x", 10)
        assert daemon.ctl("job", RECORDS).returncode == 0, "retention has shrunk the store"
        time_epilogs(daemon)
        hung_hook(daemon)


if __name__ == "__main__":
    run_benchmark(main)
