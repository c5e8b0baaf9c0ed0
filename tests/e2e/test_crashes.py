"""kill -9 at random moments, while jobs come and go."""

import contextlib
import itertools
import os
import random
import signal
import sqlite3
import threading
import time

import api
import grpc
from harness import PRESET
from jobs import launch, vanish
from sessions import STEADY

KILLS = 200 if PRESET == "release" else 10


def run_jobs(daemon, job_ids, acknowledged):
    """Until a call fails. Three run at a time, so that a crash also finds some in the middle."""
    options = [("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"unix:{daemon.socket}", options) as channel:
        jobs = api.Service(channel, "Job")
        with contextlib.suppress(grpc.RpcError):
            for job in job_ids:
                launch(daemon, job, str(job % 4), wait=False)
                if job <= 3:
                    continue
                vanish(daemon, job - 3)
                jobs.BeginJob(job_id=str(job), uid=1000)
                told = jobs.EndJob(job_id=str(job - 3), uid=1000, exit_code=job % 256).job
                acknowledged[told.job_id, told.run] = told.exit_code, told.flops


def test_no_acknowledged_record_is_lost(simulate):
    daemon = simulate(scenario=STEADY, config=f"jobs.slurm_user = '{os.getuid()}'")
    moments, job_ids, acknowledged = random.Random(1), itertools.count(1), {}
    start_seconds = 0.05
    for _ in range(KILLS):
        traffic = threading.Thread(target=run_jobs, args=(daemon, job_ids, acknowledged))
        known = len(acknowledged)
        traffic.start()
        while len(acknowledged) == known and traffic.is_alive():
            time.sleep(0.002)
        time.sleep(moments.uniform(0, 0.04))
        daemon.stop(signal.SIGKILL)
        traffic.join()
        # Some also die while they recover from that.
        if moments.random() < 0.25:
            daemon.launch()
            time.sleep(moments.uniform(0, start_seconds))
            daemon.stop(signal.SIGKILL)
        began = time.monotonic()
        daemon.start_again()
        start_seconds = time.monotonic() - began
    daemon.stop()

    with contextlib.closing(sqlite3.connect(daemon.state_dir / "jobs.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = store.execute("SELECT record FROM runs").fetchall()
    records = [api.messages("job").JobRecord.FromString(row) for (row,) in rows]
    stored = {(each.job_id, each.run): (each.exit_code, each.flops) for each in records}
    assert len(acknowledged) >= KILLS
    assert {run: stored.get(run) for run in acknowledged} == acknowledged
    print(f"{KILLS} kills, {len(acknowledged)} acknowledged records")
