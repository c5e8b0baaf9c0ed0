"""Slurm's steps, jobs on the same CPUs and systemd's units get their declared work on cgroup v2."""

from harness import wait_for
from pytest import approx

FLOPS_PER_MILLISECOND = 20e6


def work(milliseconds):
    # Sleep first, because in the emulator the daemon takes a while to find a new cgroup.
    return f"sh -c 'sleep 3; /mnt/declare_work {milliseconds}; sleep 1'"


def declared(milliseconds):
    return approx(milliseconds * FLOPS_PER_MILLISECOND, rel=0.005)


def flops_of_steps(job):
    flops = {step["step_id"]: step["flops"]["value"] for step in job["steps"]}
    print([(step["step_id"], step["flops"]) for step in job["steps"]])
    return flops


def attached_programs(node):
    node.scrape()
    # readlink fails if the daemon closes a file meanwhile, and still prints the others.
    descriptors = node.run("readlink /proc/$(systemctl show -P MainPID rooflined)/fd/* || :")
    return descriptors.count("bpf_link")


def test_each_step_of_a_script_gets_its_declared_flops(node):
    before = attached_programs(node)
    one = "srun --exact -n1"
    script = f"{work(500)}; {one} {work(1000)}; srun -n4 {work(3000)}"
    script += f"; {one} {work(2000)} & sleep 1; {one} {work(4000)} & wait"
    job = node.finished(node.submit("--exclusive -n4", script))
    expected = {"batch": 500, "0": 1000, "1": 12_000, "2": 2000, "3": 4000}
    assert flops_of_steps(job) == {step: declared(own) for step, own in expected.items()}
    assert job["flops"]["value"] == declared(19_500)
    assert attached_programs(node) == before


def test_steps_that_overlap_get_their_declared_flops(node):
    one = "srun --overlap -n1"
    job = node.finished(
        node.submit("-n1", f"{one} {work(12_000)} & sleep 1; {one} {work(18_000)}; wait")
    )
    flops = flops_of_steps(job)
    assert (flops["0"], flops["1"]) == (declared(12_000), declared(18_000))


def test_two_jobs_on_the_same_cpus_get_their_declared_flops(node):
    before = attached_programs(node)
    node.run("""
        scontrol update PartitionName=p OverSubscribe=FORCE:2
        rm -f /tmp/go
    """)
    try:
        script = "until [ -e /tmp/go ]; do sleep 0.2; done; srun -n4 {}"
        jobs = {node.submit("-n4", script.format(work(own))): 4 * own for own in (3000, 5000)}
        wait_for(lambda: attached_programs(node) > before, "the BPF program")
        node.run("touch /tmp/go")
        for job_id, milliseconds in jobs.items():
            job = node.finished(job_id)
            print(node.machine, node.kernel, job["flops"], job["shared_cpu_seconds"])
            assert (job["cpus"], job["flops"]["value"]) == ("0-3", declared(milliseconds))
            assert flops_of_steps(job)["0"] == declared(milliseconds)
    finally:
        node.run("scontrol update PartitionName=p OverSubscribe=NO")


def test_units_of_systemd_are_workloads_with_the_kernels_owner(node):
    node.run("""
        cd /etc/rooflined
        cp rooflined.toml /tmp/saved.toml
        printf '[[workloads]]\\ncgroup = "work.slice/{id}.service"\\n' >>rooflined.toml
        systemctl restart rooflined
        cp /tmp/saved.toml rooflined.toml
    """)
    start = "systemd-run --quiet --slice=work --uid=user"
    node.run(f"{start} --unit=pinned --property=AllowedCPUs=2 {work(3000)}")
    pinned = node.finished("pinned")
    node.run(f"{start} --unit=first {work(2000)}; {start} --unit=second {work(4000)}")
    first, second = node.finished("first"), node.finished("second")
    assert (pinned["cpus"], pinned["uid"]) == ("2", int(node.run("id -u user")))
    flops = [job["flops"]["value"] for job in (pinned, first, second)]
    assert flops == [declared(3000), declared(2000), declared(4000)]
