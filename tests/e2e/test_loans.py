"""Loans of the counters, with the real rooflined on simulated registers."""

import os
import signal

import pytest
from harness import needs_root, one_line, wait_for
from jobs import freeze, hook, launch, vanish
from sessions import OPEN, STEADY, WAITING, wait_for_gauge

# The number of control registers that the daemon programs: five for each CPU, and four for each of
# a socket's 12 UMCs.
ALL = 8 * 5 + 2 * 48


@pytest.fixture
def node(fuse_node):
    return fuse_node("turin-9655", STEADY)


@pytest.fixture
def daemon(node, start):
    config = f"{OPEN}jobs.slurm_user = '{os.getuid()}'"
    return start("rooflined", "--root", node.root, config=config)


def programmed(node):
    return node.truth()["programmed"]


def lend(spawn, daemon, *options):
    client = spawn(daemon, "lend", "--cpus", "0-1", *options, "--", *WAITING)
    assert client.stdout.readline() == "started\n"
    return client


@needs_root
def test_likwids_lock_counts_as_lent_only_while_its_owner_has_a_job(node, daemon):
    def lent():
        metrics = daemon.scrape()
        assert metrics.value("source_up", source="flops", socket=0) == 0
        return metrics.value("lent_cpus"), metrics.value("lent_sockets")

    def start_job(job_id, uid, cpus):
        hook(daemon, "prolog", job_id, uid=uid)
        launch(daemon, job_id, cpus)

    lock = node.root / "run/likwid.lock"
    lock.touch()
    os.chown(lock, 1000, -1)
    wait_for(lambda: programmed(node) == 0, "the release")
    start_job(1, 1001, "0-1")
    assert lent() == (0, 0)
    start_job(2, 1000, "2-3")
    wait_for(lambda: lent() == (8, 2), "the lock to count as a loan")
    vanish(daemon, 2)
    wait_for(lambda: lent() == (0, 0), "the lock to count as left behind")


def test_the_counters_are_clear_for_the_command_and_back_when_it_ends(node, daemon, spawn):
    assert programmed(node) == ALL
    client = lend(spawn, daemon)
    assert programmed(node) == ALL - 10 - 48
    metrics = daemon.scrape()
    assert [metrics.value(name) for name in ("loans", "lent_cpus", "lent_sockets")] == [1, 2, 1]
    assert metrics.value("source_up", source="memory", socket=0) == 0
    assert f"Lent: CPU 0-1 and socket 0 to uid {os.getuid()}" in daemon.ctl("status").stdout
    assert daemon.ctl("doctor").returncode == 0

    client.communicate("\n", timeout=60)
    assert (client.returncode, programmed(node)) == (0, ALL)
    assert daemon.ctl("lend", "--cpus", 0, "--", "sh", "-c", "exit 3").returncode == 3


def test_they_come_back_when_the_client_is_killed(node, daemon, spawn):
    client = lend(spawn, daemon, "--cores-only", "--lease", "1h")
    assert programmed(node) == ALL - 10
    client.kill()
    wait_for(lambda: programmed(node) == ALL, "the counters")


def test_they_come_back_when_the_lease_expires(node, daemon, spawn):
    client = lend(spawn, daemon, "--lease", "1s")
    client.send_signal(signal.SIGSTOP)
    wait_for(lambda: programmed(node) == ALL, "the counters")
    client.send_signal(signal.SIGCONT)
    assert "its lease ran out" in client.stderr.readline()
    wait_for_gauge(daemon, "loans", 1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_loan_survives_a_restart(node, daemon, spawn, connect, how):
    def ids():
        return [loan.id for loan in connect(daemon, "Session").ListLoans().loans]

    client = lend(spawn, daemon)
    client.send_signal(signal.SIGSTOP)
    daemon.stop(how)
    daemon.start_again()
    assert programmed(node) == ALL - 58
    inherited = ids()
    client.send_signal(signal.SIGCONT)
    wait_for(lambda: not set(ids()) & set(inherited), "the client to come back")
    assert (len(ids()), programmed(node)) == (1, ALL - 58)
    assert client.communicate("\n", timeout=60)[1] == ""
    assert programmed(node) == ALL


def test_a_loan_whose_client_died_with_the_daemon_ends(node, daemon, spawn):
    client = lend(spawn, daemon)
    daemon.stop(signal.SIGKILL)
    client.kill()
    daemon.start_again()
    assert programmed(node) == ALL - 58
    wait_for(lambda: programmed(node) == ALL, "the counters")


def test_a_constraint_lends_to_a_job_while_it_runs(node, daemon):
    def wait_for_controls(count):
        wait_for(lambda: programmed(node) == count, f"{count} controls")

    # The Prolog is repeated, because it can run out of time under ThreadSanitizer.
    wait_for(lambda: hook(daemon, "prolog", 1, constraints="zen5&no_monitoring") == "", "a Prolog")
    launch(daemon, 1, "0-7")
    wait_for_controls(0)
    daemon.stop(signal.SIGKILL)
    daemon.start_again()
    assert programmed(node) == 0
    assert "job 1 (constraint no_monitoring)" in one_line(daemon.ctl("status").stdout)
    freeze(daemon, 1, True)
    wait_for_controls(ALL)
    freeze(daemon, 1, False)
    wait_for_controls(0)
    vanish(daemon, 1)
    wait_for_controls(ALL)

    job = daemon.json("job", 1)
    for name in ("flops", "memory_read_bytes"):
        assert "lent to another tool" in job[name]["reason"] and job[name]["coverage"] < 0.5
    assert "value" in job["cycles"]
