# shellcheck shell=bash
# Programs that the tests run inside and around the jail.
debian attr faketime fuse3 git iproute2 mount openssh-client openssl procps python3-venv sqlite3 strace time util-linux
