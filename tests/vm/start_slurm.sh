#!/usr/bin/env bash
# Starts Slurm in the guest, with cgroup v2 and the hooks of the installed package.
set -euo pipefail
sockets=$(lscpu --parse=socket | grep -v '^#' | sort -u | wc -l)
ip addr add 127.0.0.2/8 dev lo
printf '%s\n' CgroupPlugin=cgroup/v2 ConstrainCores=yes >/etc/slurm/cgroup.conf
for hook in prolog epilog task-epilog; do install /mnt/repeat_hook.sh "/etc/slurm/$hook"; done
sed 's|=/usr/share/rooflined/slurm/|=/etc/slurm/|' /usr/share/rooflined/slurm/slurm.conf - \
  >/etc/slurm/slurm.conf <<SLURM
ClusterName=test
SlurmctldHost=n1(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n1 NodeAddr=127.0.0.1 Sockets=$sockets CoresPerSocket=2 ThreadsPerCore=1
PartitionName=p Nodes=ALL Default=YES State=UP
SLURM
systemctl start munge slurmctld slurmd
