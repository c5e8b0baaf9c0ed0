#!/usr/bin/env bash
# Tests the .deb's life cycle under a real systemd, kernel and Slurm. test_packages.py runs this
# script in a guest.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl -n 40 -u rooflined -u slurmd' ERR
config=/etc/rooflined/rooflined.toml
drop_ins=/etc/systemd/system/rooflined.service.d

await() { for _ in {1..300}; do "$@" && return; sleep 0.5; done; false; }
property() { systemctl show --value --property "$1" rooflined; }
pid() { property MainPID; }
runs_again() { [[ $(property SubState) == running && $(pid) != "$1" ]]; }
# holds FILTER COMMAND...: whether the JSON of rooflinectl passes jq's filter.
holds() { { rooflinectl --json "${@:2}" || :; } | jq -e "$1" >/dev/null; }
metrics_have() { [[ $(curl -s localhost:10087/metrics) == *"$1"* ]]; }
has_msrs_open() { [[ $(ls -l "/proc/$(pid)/fd") == */dev/cpu/1/msr* ]]; }
capabilities() { awk '/^CapEff/ {print $2}' "/proc/$(pid)/status"; }
restart() { systemctl daemon-reload && systemctl restart rooflined; }
flops='.sources[] | select(.source == "flops")'

echo "Installing starts nothing"
modprobe -a msr cpuid
dpkg -i /mnt/old.deb >/dev/null
[[ $(property ActiveState) == inactive ]]
[[ $(stat -c %G:%a /dev/cpu/0/{msr,cpuid} | xargs) == 'rooflined:660 rooflined:640' ]]

echo "The README's first example"
(cd /tmp && setpriv --reuid nobody bash -e /mnt/example.sh) | grep SIMULATED

echo "The service is ready, and has opened the real devices as its own user"
inotifywait -q -e open /dev/cpu/0/cpuid >/tmp/opened &
sleep 2
systemctl enable --quiet --now rooflined
metrics_have 'rooflined_store_up 1'
await grep -q OPEN /tmp/opened
has_msrs_open
holds "$flops | .fault.detail | test(\"does not keep what is written\")" doctor
[[ $(stat -c %U "/proc/$(pid)") == rooflined && $(capabilities) == 0000004000220000 ]]
systemd-analyze security --threshold=24 rooflined | tail -1

echo "Only the gateway has network sockets, and it has no capabilities and no devices"
gateway() { pgrep --parent "$(pid)"; }
sockets=$(ss -Hanp --tcp --udp --raw)
[[ $sockets == *"pid=$(gateway),"* && $sockets != *"pid=$(pid),"* ]]
[[ $(grep -cE '^(Cap(Inh|Prm|Eff|Amb):\s0+|Seccomp:\s2)$' "/proc/$(gateway)/status") == 5 ]]
[[ -z $(find "/proc/$(gateway)/fd" -lname '/*' ! -lname /dev/null) ]]
curl -sf 'http://[::1]:10087/metrics' >/dev/null
before=$(pid)
kill -KILL "$(gateway)"
await metrics_have 'rooflined_store_up 1'
[[ $(pid) == "$before" ]]

echo "Reloading, and a bad file"
sed -i 's/^#interval = .*/interval = "2s"/' $config
systemctl reload rooflined
await metrics_have 'rooflined_sweep_interval_seconds 2'
echo nonsense >>$config
systemctl reload rooflined 2>/dev/null && false
metrics_have 'rooflined_sweep_interval_seconds 2'
sed -i '$d' $config

echo "The watchdog restarts a daemon that has stopped"
before=$(pid)
kill -STOP "$before"
await runs_again "$before"
journalctl -u rooflined | grep "result 'watchdog'"

echo "A Slurm job under cgroup v2, and an upgrade while it runs"
bash /mnt/start_slurm.sh
setpriv --reuid nobody --regid nogroup --clear-groups sbatch -Q -n1 -D /tmp -o /tmp/job.out \
  --wrap 'until [ -e /tmp/go ]; do sleep 1; done; exit 3'
await holds '.cpus == "0"' job 1 2>/dev/null
before=$(pid)
dpkg -i /mnt/new.deb >/dev/null
runs_again "$before"
metrics_have 'rooflined_sweep_interval_seconds 2'
touch /tmp/go
await test -e /tmp/epilog-of-1
holds '.run == 1 and .uid == 65534 and .exit_code == 3 and .ending == "JOB_ENDING_EPILOG"' job 1
grep 'rooflined: job 1' /tmp/job.out
systemctl stop slurmd slurmctld

echo "With perf-only.conf it has no way to the MSRs"
install -D -m 644 -t $drop_ins /usr/share/rooflined/perf-only.conf
restart
has_msrs_open && false
[[ $(capabilities) == 0000004000000000 ]]
holds "$flops | .access == \"perf\"" doctor
holds '.uid == 65534' job 1
rm $drop_ins/*

echo "doctor explains lockdown"
echo integrity >/sys/kernel/security/lockdown
restart
holds "$flops | .fault.cause == \"lockdown\"" doctor
{ rooflinectl doctor || :; } | grep -i 'lockdown'

echo "On simulated registers: a crash and a purge leave none programmed"
mkdir -p /srv/{node,root}
echo 'machine = {cores_per_socket = 2}' >/srv/scenario.toml
/mnt/fuse_node /srv/node genoa-9124-1umc /srv/scenario.toml -o allow_other &
await test -e /srv/node/truth.json
ln -s /srv/node/{dev,sys,proc} /run /srv/root
programmed() { [[ $(jq '.programmed > 0' /srv/node/truth.json) == "$1" ]]; }
sed -i 's|^#root = .*|root = "/srv/root"|' $config
printf '%s\n' '[Service]' ReadWritePaths=/srv/node >$drop_ins/simulated.conf
restart
programmed true
before=$(pid)
kill -KILL "$before"
await programmed false
[[ $(pid) == 0 ]]
await runs_again "$before"
programmed true
# The package refuses to be removed while slurm.conf names its hooks. So far it names only wrappers.
cp /usr/share/rooflined/slurm/slurm.conf /etc/slurm
[[ $(dpkg --remove rooflined 2>&1) == *"Slurm would drain this node"* ]]
programmed true
sed -i '/rooflined/d' /etc/slurm/slurm.conf
dpkg --remove rooflined >/dev/null
programmed false
[[ -s $config && -s /var/lib/rooflined/jobs.db ]]
dpkg --purge rooflined >/dev/null
[[ -z $(find /etc /lib/ /usr/share /var/lib /run -xdev -name '*rooflined*' ! -path "$drop_ins") ]]
echo "All passed."
