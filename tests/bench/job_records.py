"""How long hooks and queries take, with the real programs on a simulated node of 384 CPUs."""

import contextlib
import os
import signal
import sqlite3
import statistics
import tempfile
import time
from pathlib import Path

import api
import grpc
from harness import SOURCE, Daemon
from jobs import hook, launch

JOBS = 192
RECORDS = 100_000
ROUNDS = 9


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def report(what, seconds, limit):
    print(f"{what:52}{seconds * 1e3:8.0f} ms  {seconds / limit:5.2f} of its limit")
    return seconds < limit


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
    return report(f"{JOBS} concurrent EndJob calls, until all are durable", seconds, 2)


def fill_store(daemon):
    """Copies one finished run, for 100 users and 10 accounts, back through 70 days."""
    with contextlib.closing(sqlite3.connect(daemon.state_dir / "jobs.db")) as store, store:
        key, state, blob, checkpoint, timeline = store.execute(
            "SELECT key, state, record, checkpoint, timeline FROM runs JOIN timelines USING (key)"
        ).fetchone()
        record = api.messages("job").JobRecord.FromString(blob)
        for job in range(JOBS + 1, RECORDS + 1):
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
    return report(f"rooflinectl {' '.join(arguments)}", seconds, 0.1)


def hung_hook(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    seconds = timed(lambda: hook(daemon, "epilog", 1))
    return report("The Epilog hook, with the daemon stopped", seconds, 2)


def main(folder):
    config = f"jobs = {{slurm_user = '{os.getuid()}', retention_megabytes = 1000}}"
    daemon = Daemon(folder / "node", "rooflined-sim", "--machine", "genoa-9654-2s", config=config)
    try:
        daemon.wait_until_serving()
        results = [end_all_at_once(daemon)]
        daemon.start_again()
        daemon.json("job", 1)
        daemon.stop()
        fill_store(daemon)
        daemon.start_again()
        print(f"With {RECORDS:,} records, medians of {ROUNDS} from process start to exit:")
        for arguments in ["job 50000", "jobs", "jobs --user 2042 --before 30d", "jobs --csv"]:
            results.append(query(daemon, *arguments.split()))
        assert daemon.ctl("job", RECORDS).returncode == 0, "retention has shrunk the store"
        results.append(hung_hook(daemon))
    finally:
        daemon.process.kill()
    if not all(results):
        raise SystemExit("A limit was exceeded.")


if __name__ == "__main__":
    # Not in /tmp, where a sync may cost nothing.
    with tempfile.TemporaryDirectory(dir=SOURCE / "build") as temporary:
        main(Path(temporary))
