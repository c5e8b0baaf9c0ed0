"""Stand-ins with and without GPUs, and jobs with steps to fill them."""

import contextlib
import os
import tempfile
from pathlib import Path

from jobs import hook, launch, start_step, wait_for_step
from measures import stand_in
from nvml import StandIn
from sysfs import RomeNode

JOBS, GPUS = 48, 8
CONFIG = f"web.job_series = true\njobs.slurm_user = '{os.getuid()}'"


@contextlib.contextmanager
def whole_node(folder, *arguments):
    """A stand-in of 384 CPUs with eight GPUs, and no jobs yet."""
    # The GPU reader runs as the user nobody, who may not be able to reach `folder`.
    with tempfile.TemporaryDirectory() as name:
        own = Path(name)
        own.chmod(0o755)
        devices = RomeNode(own / "rome").root / "sys/bus/pci"
        library = StandIn(own, own / "rome")
        library.set(*range(GPUS), percent=90, has_gpm=1)
        options = {"config": CONFIG, "env": library.environment}
        with stand_in(folder, 384, "--pci", devices, *arguments, **options) as daemon:
            yield daemon


@contextlib.contextmanager
def node_with_jobs(folder, cpus, jobs, *arguments):
    """A stand-in with no GPUs, whose jobs have been counted for a while."""
    with stand_in(folder, cpus, *arguments, config=CONFIG) as daemon:
        for place in range(jobs):
            start_in_place(daemon, place + 1, place)
        if jobs:
            wait_for_step(daemon, f"{jobs}.1", 10)
        yield daemon


def start_job(daemon, job):
    """Starts a job of eight CPUs in the place of job `job - JOBS`. The first places have a GPU."""
    place = (job - 1) % JOBS
    start_in_place(daemon, job, place, **({"gpus": place} if place < GPUS else {}))


def start_in_place(daemon, job, place, **variables):
    """Starts a job with two steps on the eight CPUs from `8 * place`."""
    assert hook(daemon, "prolog", job, **variables) == ""
    first = 8 * place
    launch(daemon, job, f"{first}-{first + 7}", wait=False)
    for step in (0, 1):
        start_step(daemon, job, step, f"{first + 4 * step}-{first + 4 * step + 3}")
