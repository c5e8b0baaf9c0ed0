"""Kills the daemon with SIGKILL at random moments, while jobs with steps and GPUs start and end."""

import contextlib
import http.client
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
from jobs import launch, start_step, vanish
from sessions import STEADY

KILLS = 200 if PRESET == "release" else 10
# The longest wait from the first acknowledged record to the kill. Under a sanitizer, the daemon
# needs longer to read its GPUs for the first time.
MAX_WAIT_SECONDS = 0.04 if PRESET == "release" else 2


def essentials(job):
    return job.exit_code, job.flops


def gpus_of(job):
    return {gpu.pci_address for gpu in job.gpus}


def scrape(daemon):
    with contextlib.suppress(OSError, http.client.HTTPException):
        while True:
            daemon.scrape()


def run_jobs(daemon, job_ids, acknowledged):
    """Runs jobs until a call fails. Three overlap, so that a crash also interrupts running jobs."""
    options = [("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"unix:{daemon.socket}", options) as channel:
        jobs = api.Service(channel, "Job")
        with contextlib.suppress(grpc.RpcError):
            for job in job_ids:
                launch(daemon, job, str(job % 4), wait=False)
                start_step(daemon, job, 0, str(job % 4))
                if job <= 3:
                    continue
                vanish(daemon, job - 3)
                jobs.BeginJob(job_id=str(job), uid=1000, gpus={"names": [str(job % 4)]})
                told = jobs.EndJob(job_id=str(job - 3), uid=1000, exit_code=job % 256).job
                acknowledged[told.job_id, told.run] = told


def test_no_acknowledged_record_is_lost(simulate):
    config = f"web.job_series = true\njobs.slurm_user = '{os.getuid()}'"
    daemon = simulate(
        scenario=STEADY.replace("sockets = 2", "sockets = 2, gpus = 4"), config=config
    )
    moments, job_ids, acknowledged = random.Random(1), itertools.count(1), {}
    start_seconds = 0.05
    for _ in range(KILLS):
        traffic = threading.Thread(target=run_jobs, args=(daemon, job_ids, acknowledged))
        known = len(acknowledged)
        scrapes = threading.Thread(target=scrape, args=(daemon,))
        traffic.start()
        scrapes.start()
        while len(acknowledged) == known and traffic.is_alive():
            time.sleep(0.002)
        time.sleep(moments.uniform(0, MAX_WAIT_SECONDS))
        daemon.stop(signal.SIGKILL)
        traffic.join()
        # The scrapes end only if the gateway has died with the daemon.
        scrapes.join(timeout=60)
        assert not scrapes.is_alive()
        # Sometimes kill the daemon again while it recovers from the first crash.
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
    stored = {(each.job_id, each.run): each for each in records}
    assert len(acknowledged) >= KILLS and any(told.gpus for told in acknowledged.values())
    for run, told in acknowledged.items():
        assert essentials(stored[run]) == essentials(told)
        # GPUs are read apart from the sweeps, so a very short job's may follow its Epilog.
        assert gpus_of(stored[run]) >= gpus_of(told)
        # A job on a shared socket gets its last energy with the next sweep, if there is one.
        assert stored[run].energy_joules.value >= told.energy_joules.value
    print(f"{KILLS} kills, {len(acknowledged)} acknowledged records")
