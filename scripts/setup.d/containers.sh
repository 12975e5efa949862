# shellcheck shell=bash
# A container engine, and the shell of the root filesystems that the tests build for it.
debian podman runc busybox-static
# What podman needs besides, when it is not started by root.
[ "$(id -u)" = 0 ] || debian uidmap
