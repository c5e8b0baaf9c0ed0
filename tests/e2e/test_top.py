"""`top` in a real terminal."""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest
from harness import BIN, run, wait_for
from jobs import hook, launch
from pytest import approx

STEADY = "[[phase]]\nwork = [{flops_per_second = 10e9, read_bytes_per_second = 0.5e9}]"


class Tmux:
    def __init__(self, folder, command):
        self.base = ["tmux", "-f", "/dev/null", "-S", folder / "tmux"]
        self.call("new-session", "-d", "-x80", "-y24", f"{command}; echo ended $?; read line")

    def call(self, *arguments):
        return subprocess.check_output([*self.base, *arguments], text=True)

    def shows(self, pattern, *flags):
        def screen():
            text = self.call("capture-pane", "-p", *flags)
            return re.search(pattern, text, re.S) and text

        return wait_for(screen, f"{pattern} on the screen")


@pytest.fixture
def daemon(simulate):
    return simulate(scenario=STEADY, config=f"jobs.slurm_user = '{os.getuid()}'")


@pytest.fixture
def top(folder, daemon):
    started = []

    def start(*settings):
        words = ["env", "-u", "NO_COLOR", *settings, BIN / "rooflinectl", "top"]
        started.append(Tmux(folder, shlex.join(map(str, [*words, "--socket", daemon.socket]))))
        return started[-1]

    yield start
    for tmux in started:
        tmux.call("kill-server")


def test_it_shows_everything_in_80_by_24_and_follows_the_size(daemon, top):
    hook(daemon, "prolog", 100, user="\x1b[2Jü" + "x" * 50)
    for number in range(40):
        launch(daemon, 100 + number, f"{4 * number}-{4 * number + 3}", wait=False)
    tmux = top()
    screen = tmux.shows(r"\n1\d\d .* running .* 4\.0 +(39|40|41)\.\d .*more lines")
    assert screen.startswith("SIMULATED") and "q quits" in screen and ">" not in screen
    channels = re.findall(r"^Socket [01]((?: +\d+\.\d)+)$", screen, re.M)
    assert [sum(map(float, each.split())) for each in channels] == approx([96, 96], rel=0.02)
    assert [len(each.split()) for each in channels] == [12, 12]
    assert re.search(r"\x1b\[3[36]m", tmux.shows("q quits", "-e"))

    tmux.call("resize-window", "-x100", "-y70")
    screen = tmux.shows(r"(\n1\d\d [^\n]*){40}")
    assert "more lines" not in screen and "\\x1b[2J??x" in screen
    tmux.call("resize-window", "-x30", "-y8")
    tmux.shows(r"\ASIMULATED hardware: these >")
    tmux.call("resize-window", "-x1", "-y1")
    tmux.call("resize-window", "-x80", "-y24")
    tmux.shows("more lines.*q quits")
    tmux.call("send-keys", "q")
    assert "SIMULATED" not in tmux.shows("ended 0")


def test_it_outlives_the_daemon_and_honours_no_color(daemon, top):
    tmux = top("NO_COLOR=1")
    assert "\x1b" not in tmux.shows("q quits", "-e")
    daemon.stop(signal.SIGKILL)
    assert "GFLOP/s" not in tmux.shows("Waiting: no daemon listens")
    daemon.start_again()
    tmux.shows(r"Node +19\d\.\d .*q quits")

    daemon.process.send_signal(signal.SIGSTOP)
    try:
        tmux.call("send-keys", "q")
        tmux.shows("ended 0")
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_it_lists_sessions_and_loans_and_prints_json_to_a_pipe(simulate, spawn, folder):
    daemon = simulate(scenario=STEADY, config="sessions.open_to_everyone = true")
    spawn(daemon, "session", "--event", "flops", "--cpus", "0-3")
    lend = spawn(daemon, "lend", "--cpus", "8", "--cores-only", "--", "cat")
    lines = spawn(daemon, "top").stdout
    wait_for(lambda: re.match(r"Session of uid \d+ on CPU 0-3: flops", lines.readline()), "it")
    wait_for(lambda: lines.readline().startswith("Lent: CPU 8 to uid"), "the loan")
    report = json.loads(spawn(daemon, "top", "--json").stdout.readline())
    assert len(report["status"]["sockets"][0]["channels"]) == 12 and len(report["sessions"]) == 1
    lend.communicate()

    result = run("rooflinectl", "top", "--socket", folder / "none")
    assert result.returncode == 1 and "no daemon listens" in result.stderr
