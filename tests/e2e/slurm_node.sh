#!/usr/bin/env bash
# Runs a Slurm cluster with a node for each socket: n1, n2, ... It is the first process of
# namespaces of its own, and all ends when its input does.
#   slurm_node.sh FOLDER DAEMON_SOCKET...
set -euo pipefail
folder=$1
export SLURM_CONF=$folder/slurm.conf

# Slurm's resolver wants an address besides 127.0.0.1.
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname n1
mount -t tmpfs none /sys/fs/cgroup
for controller in cpuset freezer; do
  mkdir "/sys/fs/cgroup/$controller"
  mount -t cgroup -o "$controller" none "/sys/fs/cgroup/$controller"
done

# Where the shipped scripts look.
mount --bind "$folder/bin" /usr/local/bin
mount -t tmpfs none /run
mkdir /run/rooflined /run/munge
ln -s "$2" /run/rooflined/rooflined.sock
# An /etc with our settings, which leaves the machine's own alone.
mkdir /run/etc
ln -s "$folder/etc" /run/etc/rooflined
echo '127.0.0.1 localhost n1
127.0.0.2 n2' >/run/etc/hosts
mount -t overlay -o lowerdir=/run/etc:/etc none /etc

mungekey --create --keyfile="$folder/key"
munged --foreground --force --key-file="$folder/key" --seed-file="$folder/seed" &
until [[ -S /run/munge/munge.socket.2 ]]; do sleep 0.05; done
slurmctld -D &
slurmd -D -N n1 &
for ((node = 2; node < $#; ++node)); do
  # shellcheck disable=SC2016
  unshare --uts --mount sh -ec 'hostname "$0"; mount -t tmpfs none /run/rooflined
    ln -s "$1" /run/rooflined/rooflined.sock; exec slurmd -D -N "$0"' "n$node" "${@:node+1:1}" &
done
touch "$folder/ready"
read -r _ || :
