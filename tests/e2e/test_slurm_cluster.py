"""A real Slurm with two nodes, real MUNGE and TLS, and a Slurm user that is not root."""

import contextlib
import json
import os
import pwd
import shutil
import subprocess

import pytest
from cluster import make_certificate
from harness import Daemon, one_line, release_only, wait_for
from jobs import rate
from pytest import approx
from slurm import NOBODY, Slurm, why_not

# The daemons see the /proc of another PID namespace, where the leak check finds no threads.
pytestmark = [release_only, pytest.mark.skipif(why_not() is not None, reason=why_not() or "")]

SHARED = """
[grpc]
certificate = '{certificate}'
private_key = '{key}'
[cluster]
port = 10088
server_name = 'rooflined'
archive = '{archive}'
[jobs]
slurm_user = 'slurm'
"""


@pytest.fixture
def slurm(folder, write):
    """Each CPU of n1, a Zen 4, does 30 GFLOP/s. Each of n2, a Zen 5, does 10."""
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(contextlib.closing(Slurm(folder / "slurm")))
        certificate, key = make_certificate(folder, "node")
        cluster.archive = folder / "archive"
        cluster.archive.mkdir()
        shutil.chown(cluster.archive, "slurm")
        shared = SHARED.format(certificate=certificate, key=key, archive=cluster.archive)
        (cluster.folder / "etc/rooflined.toml").write_text(shared)
        cluster.wait_until_up()

        for number, machine, flops in ((1, "genoa-9654-2s", 30e9), (2, "turin-9655", 10e9)):
            size = f"sockets = 1, cores_per_socket = {os.cpu_count()}, threads_per_core = 1"
            work = f"flops_per_second = {flops}, read_bytes_per_second = 1e9"
            scenario = write(f"machine = {{{size}}}\nphase = [{{work = [{{{work}}}]}}]")
            daemon = Daemon(
                cluster.folder / f"n{number}",
                "rooflined-sim",
                *("--machine", machine, "--scenario", scenario, "--cgroup-root", "/sys/fs/cgroup"),
                *("--grpc.listen-address", f"127.0.0.{number}:10088"),
                config=f"{shared}node_name = 'n{number}'",
                enter=["nsenter", f"--target={cluster.init}", "--net", "--mount"],
            )
            stack.callback(daemon.process.kill)
            daemon.wait_until_serving()
            stack.callback(daemon.stop)
        yield cluster


def test_a_two_node_job_gives_one_record_in_the_archive(slurm):
    script = "srun sleep 2; rooflinectl job --json >inside.json"
    options = ["--nodes=2", "--array=3", "--job-name=ocean", "--output=slurm-%j.out"]
    job_id = slurm.submit(script, *options)
    slurm.wait_until_idle()
    (path,) = wait_for(lambda: list(slurm.archive.rglob("*.json")), "the archive")
    assert path.stat().st_uid == pwd.getpwnam("slurm").pw_uid != 0

    login = ["rooflinectl", "--socket", "/nonexistent"]
    job = json.loads(slurm.run(*login, "job", f"{job_id}_3", "--json"))
    assert (job["uid"], job["partial"], job["details"]["name"]) == (NOBODY, False, "ocean")
    assert [node["ending"] for node in job["nodes"]] == ["JOB_ENDING_EPILOG"] * 2
    per_core = [rate(node["flops"]) / node["cores"] for node in job["nodes"]]
    assert per_core == approx([30e9, 10e9], rel=0.06)
    assert job["flops"]["value"] == approx(sum(node["flops"]["value"] for node in job["nodes"]))
    assert (job["microarchitecture"], job["balance"]["slowest_node"]) == ("zen4, zen5", "n2")
    assert f"{job_id}_3" in slurm.run(*login, "jobs")

    assert len(json.loads((slurm.out / "inside.json").read_text())["nodes"]) == 2
    report = slurm.output(job_id)
    assert report.count("rooflined: job") == 1 and " on 2 nodes\n" in report
    assert "Imbalance between nodes" in report

    def as_stranger(*command):
        result = subprocess.run(slurm.command(*command, uid=1), capture_output=True, text=True)
        assert result.returncode == 1 and not result.stdout
        return one_line(result.stderr)

    assert "that is yours" in as_stranger(*login, "job", job_id, "--nodes", "n[1-2]")
    assert "that you may read" in as_stranger(*login, "job", job_id)
    assert "Permission denied" in as_stranger("cat", path)
