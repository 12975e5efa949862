# shellcheck shell=bash
# Debian guests under QEMU's emulator, which needs no privilege and gives them no network.

# from_debian PREFIX SUITE PACKAGE...: an installer for `tool`. Makes disk, vmlinuz and initrd.img.
from_debian() {
    local prefix=$1 root=$1/root
    mkdir -p "$prefix"
    # shellcheck disable=SC2016
    as_root mmdebstrap --quiet --variant=apt --include="linux-image-amd64 ${*:3}" \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
        --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=*/kernel/drivers/[gimnsu][!c]*' --dpkgopt='path-exclude=*/kernel/sound/*' \
        --dpkgopt='path-include=*/kernel/drivers/net/[dtv][eu][mnt]*' \
        --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
        --setup-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/guest"' \
        --setup-hook='mkdir -p "$1/usr/share/initramfs-tools/modules.d"' \
        --setup-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/usr/share/initramfs-tools/modules.d/guest"' \
        --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash tester' \
        --customize-hook='printf "#!/bin/sh\ntar -xf /dev/vdb -C / && exec /guest/init\n" >"$1/start"; chmod +x "$1/start"' \
        "$2" "$root"
    as_root install -m 644 -t "$prefix" "$root/vmlinuz" "$root/initrd.img"
    as_root mke2fs -q -t ext4 -d "$root" "$prefix/disk" 8G
    as_root chmod 644 "$prefix/disk"
    as_root rm -rf --one-file-system "$root"
}

# guest VERSION SUITE PACKAGE...: installs the emulator, and the image of that Debian as guest-VERSION.
guest() {
    debian qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs
    tool "guest-$1" from_debian "${@:2}" apparmor attr busybox ca-certificates curl docker.io fuse3 git \
        iproute2 kmod mount openssl passwd procps python3 sqlite3 strace time util-linux
}
