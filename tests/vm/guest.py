"""A Debian 12 guest in QEMU, in which Linux's real drivers run on the simulator's counters."""

import itertools
import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, SOURCE, Metrics, wait_for

# QEMU's source and the guest's disk are cached outside the source tree, and shared by all
# checkouts.
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rooflined-vm"
DEB = BUILD / "tests/vm/rooflined.deb"
PROGRAMS = ["declare_work", "fuse_node", "papi_work", "perf_rules"]
# A Milan whose CPUID lists core counters. Plain QEMU has none, and drops writes to them.
CPU_WITHOUT_CHIP = (
    "qemu64,vendor=AuthenticAMD,family=25,model=1,perfctr-core=on,x-force-features=on"
)


class Guest:
    """A running QEMU guest with two CPUs in each socket, which sees the folder `share` as /mnt.

    `machine` is a built-in machine of the simulator, or None for a guest with no counters.
    """

    def __init__(self, machine, kernel, sockets=2, l3_for_each_core=False):
        self.machine, self.kernel = machine, kernel
        self.folder = Path(tempfile.mkdtemp(prefix="rooflined-vm-"))
        self.share = self.folder / "share"
        self.share.mkdir()
        for name in PROGRAMS:
            shutil.copy(BUILD / "tests" / name, self.share)
        for name in ("start_slurm.sh", "repeat_hook.sh"):
            shutil.copy(SOURCE / "tests/vm" / name, self.share)
        self.numbers = itertools.count()

        chip = {"ROOFLINED_CHIP": BUILD / "tests/vm/libchip.so", "ROOFLINED_CHIP_MACHINE": machine}
        chip |= {"ROOFLINED_CHIP_L3_FOR_EACH_CORE": "1"} if l3_for_each_core else {}
        with socket.socket(socket.AF_UNIX) as listener, open(self.folder / "qemu", "w") as log:
            listener.bind(str(self.folder / "agent"))
            listener.listen()
            listener.settimeout(30)
            self.process = subprocess.Popen(
                self.command(sockets),
                env=chip if machine else {},
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
            self.agent, _ = listener.accept()
        self.answers = self.agent.makefile("r")

    def command(self, sockets):
        cpu = "EPYC-Milan,-monitor,-svm" if self.machine else CPU_WITHOUT_CHIP
        boot = "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.wants=agent.service"
        # Emulate all CPUs on one thread. With one each, the guest can crash when Linux patches its
        # code.
        command = [CACHE / "qemu", "-accel", "tcg,thread=single", "-cpu", cpu, "-m", "1G"]
        command += ["-smp", f"{2 * sockets},sockets={sockets},cores=2,threads=1"]
        command += ["-nodefaults", "-display", "none", "-no-reboot"]
        command += ["-L", "/usr/share/seabios", "-L", "/usr/share/qemu"]
        command += [
            "-serial",
            f"file:{self.folder}/console",
            "-serial",
            f"unix:{self.folder}/agent",
        ]
        command += ["-kernel", CACHE / f"kernel-{self.kernel}", "-append", boot]
        command += ["-initrd", CACHE / f"initrd-{self.kernel}"]
        command += ["-drive", f"file={CACHE}/disk,format=raw,if=virtio,snapshot=on"]
        return [*command, "-virtfs", f"local,path={self.share},mount_tag=share,security_model=none"]

    def __enter__(self):
        try:
            assert self.answer(300) == "ready"
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.answers.close()
        self.agent.close()
        shutil.rmtree(self.folder)

    def answer(self, seconds):
        self.agent.settimeout(seconds)
        try:
            line = self.answers.readline()
        except TimeoutError:
            line = ""
        logs = "".join((self.folder / name).read_text()[-3000:] for name in ("qemu", "console"))
        assert line, f"the guest does not answer:\n{logs}"
        return line.strip()

    def run(self, script, user=None, seconds=300):
        """Runs a bash script, which must succeed, and returns its standard output."""
        if user:
            script = f"cd /tmp; runuser -u {user} -- bash -euo pipefail -c {shlex.quote(script)}"
        name = self.share / f"script{next(self.numbers)}"
        name.with_suffix(".sh").write_text(script)
        self.agent.sendall(f"{name.name}\n".encode())
        code = self.answer(seconds)
        assert name.with_suffix(".out").exists(), f"the guest did not find its script: {code}"
        output, errors = (name.with_suffix(ending).read_text() for ending in (".out", ".err"))
        assert code == "0", f"exit code {code} from:\n{script[:500]}\n{output}{errors}"
        return output

    def json(self, arguments):
        return json.loads(self.run(f"rooflinectl --json {arguments} || [ $? = 1 ]"))

    def scrape(self):
        """Returns metrics from a sweep that begins after this call."""

        def fetch():
            return Metrics(self.run("curl -sf localhost:10087/metrics"))

        sweeps = fetch().value("sweeps_total")
        return wait_for(lambda: (now := fetch()).value("sweeps_total") > sweeps and now, "a sweep")

    def submit(self, options, script):
        """Submits a batch job as the ordinary user, and returns its id."""
        command = f"sbatch --parsable {options} --wrap {shlex.quote(script)}"
        return self.run(command, user="user").strip()

    def finished(self, job_id):
        """Waits for the job's record to close, and returns it."""
        # A query takes the emulator seconds, and would slow the job and its hooks. So for a Slurm
        # job, first wait for the file that repeat_hook.sh leaves.
        if str(job_id).isdigit():
            self.run(f"timeout 280 sh -c 'until [ -e /tmp/epilog-of-{job_id} ]; do sleep 1; done'")

        def record():
            text = self.run(f"rooflinectl --json job {job_id} || :")
            job = json.loads(text or "{}")
            return job.get("state") == "JOB_STATE_FINISHED" and job

        job = wait_for(record, f"the end of job {job_id}", 300)
        assert not str(job_id).isdigit() or job["ending"] == "JOB_ENDING_EPILOG"
        return job
