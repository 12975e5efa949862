# shellcheck shell=bash
# Programs that the tests run inside and around the jail.
debian attr faketime fuse3 git mount openssh-client procps python3-venv sqlite3 strace time util-linux
