#!/usr/bin/env bash
# Boots Debian in QEMU, and runs guest.sh there. It needs root, for the image.
#   boot.sh FOLDER    it has what guest.sh finds in /mnt
set -euo pipefail
share=$(realpath "$1")
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../../scripts/lib.sh"
vm=$PWD/build/vm

make_image() {
  local root=$vm/root needed kernel
  needed=$(dpkg-deb --field "$share/old.deb" Depends | sed 's/ ([^)]*)//g; s/ | [^,]*//g')
  rm -rf "$vm"
  mkdir -p "$vm"
  mmdebstrap --quiet --variant=apt --mode=root --include="$needed" \
    --include=systemd-sysv,udev,dbus,kmod,iproute2,curl,jq,inotify-tools,libfuse3-3,libspdlog1.10 \
    --include=linux-image-amd64,tiny-initramfs,slurmd,slurmctld,slurm-client,munge bookworm "$root"
  echo n1 >"$root/etc/hostname"
  echo '127.0.0.1 localhost n1' >"$root/etc/hosts"
  chroot "$root" systemctl --quiet disable slurmd slurmctld munge
  cat >"$root/etc/systemd/system/test.service" <<'UNIT'
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'mount -t 9p -o trans=virtio share /mnt && bash /mnt/guest.sh >/mnt/output 2>&1'
UNIT
  kernel=$(ls "$root/lib/modules")
  chroot "$root" mktirfs -o /boot/initrd -m no -M no \
    --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 "$kernel"
  cp "$root/boot/vmlinuz-$kernel" "$vm/kernel"
  cp "$root/boot/initrd" "$vm"
  mke2fs -q -t ext4 -d "$root" "$vm/draft" 2G >/dev/null
  rm -rf "$root"
  mv "$vm/draft" "$vm/disk"
}

install_packages e2fsprogs mmdebstrap qemu-system-x86
[[ $vm/disk -nt tests/packages/boot.sh ]] || make_image
cp tests/packages/guest.sh "$share"

# A Milan that lists core counters. The emulator has none, and drops what is written to them.
cpu=qemu64,vendor=AuthenticAMD,family=25,model=1,perfctr-core=on,x-force-features=on
timeout 900 qemu-system-x86_64 -accel tcg,thread=single -cpu "$cpu" -smp 2 -m 1G \
  -nic none -display none -monitor none -serial "file:$vm/console" -no-reboot \
  -kernel "$vm/kernel" -initrd "$vm/initrd" -drive "file=$vm/disk,format=raw,if=virtio,snapshot=on" \
  -virtfs "local,path=$share,mount_tag=share,security_model=none" \
  -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.wants=test.service" </dev/null
cat "$share/output"
[[ $(tail -1 "$share/output") == 'All passed.' ]]
