#!/usr/bin/env bash
# Builds the guest's disk, and a kernel and an initrd for each of Debian 12's kernels, in FOLDER. It
# needs root, and does nothing while they are up to date.
#   build_image.sh FOLDER DEB    the image gets what that package depends on
set -euo pipefail
cache=$(realpath -m "$1")
deb=$(realpath "$2")
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"
root=$cache/root

packages=$(dpkg-deb --field "$deb" Depends | sed 's/ ([^)]*)//g; s/ | [^,]*//g')
packages+=,systemd-sysv,udev,dbus,kmod,procps,iproute2,curl,jq,inotify-tools,libfuse3-3,libspdlog1.10
packages+=,linux-image-amd64,linux-image-6.12-amd64,tiny-initramfs,msr-tools,linux-perf,libpapi7.0
packages+=,slurmd,slurmctld,slurm-client,munge,likwid,openmpi-bin,libpmix-dev,libgfortran5,libgomp1
# The last release needs these.
packages+=,libcivetweb1,libprometheus-cpp-pull1.0,python3-grpcio,python3-protobuf

# Installs the guest's agent, which runs each script that guest.py names on the second serial port
# and replies with the script's exit code.
add_agent() {
  cat >"$root/usr/local/bin/agent" <<'AGENT'
#!/bin/bash
# The mount can fail while udev is still loading the driver of the shared folder.
until mount -t 9p -o trans=virtio,msize=262144 share /mnt; do sleep 1; done
exec <>/dev/ttyS1 >&0
stty raw -echo
echo ready
while read -r name; do
  bash -euo pipefail "/mnt/$name.sh" </dev/null >"/mnt/$name.out" 2>"/mnt/$name.err"
  echo $?
done
AGENT
  chmod +x "$root/usr/local/bin/agent"
  printf '%s\n' '[Unit]' After=multi-user.target '[Service]' ExecStart=/usr/local/bin/agent \
    >"$root/etc/systemd/system/agent.service"
}

add_kernel() {
  local kernel=$1 modules=(virtio_pci virtio_blk crc32c_generic ext4) series
  series=$(cut -d. -f1,2 <<<"$kernel")
  # tiny-initramfs cannot load compressed modules.
  chroot "$root" modprobe -S "$kernel" --show-depends -a "${modules[@]}" |
    awk -v root="$root" '/\.xz/ {print root $2}' | sort -u | xargs -r unxz
  chroot "$root" depmod "$kernel"
  chroot "$root" mktirfs -o /boot/initrd -m no -M no \
    --include-modules="$(IFS=, && echo "${modules[*]}")" "$kernel"
  mv "$root/boot/initrd" "$cache/initrd-$series"
  cp "$root/boot/vmlinuz-$kernel" "$cache/kernel-$series"
}

recipe=$(cat tests/vm/build_image.sh - <<<"$packages" | sha256sum)
[[ ! -f $cache/disk.recipe || $(<"$cache/disk.recipe") != "$recipe" ]] || exit 0

echo "Building the guest's disk in $cache" >&2
install_packages e2fsprogs mmdebstrap xz-utils
rm -rf "$root" "$cache"/disk*
mkdir -p "$cache"
mmdebstrap --quiet --variant=apt --mode=root --include="$packages" bookworm "$root"
echo n1 >"$root/etc/hostname"
echo '127.0.0.1 localhost n1' >"$root/etc/hosts"
chroot "$root" systemctl --quiet disable slurmd slurmctld munge
chroot "$root" useradd --uid 1000 --create-home user
add_agent
for kernel in "$root"/lib/modules/*; do add_kernel "${kernel##*/}"; done
mke2fs -q -t ext4 -d "$root" "$cache/disk" 3G >/dev/null
rm -rf "$root"
echo "$recipe" >"$cache/disk.recipe"
