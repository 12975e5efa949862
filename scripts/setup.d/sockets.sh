# shellcheck shell=bash
# Programs that need Unix sockets of their own, and a C library with a resolver of its own.
part node
debian musl-tools
tool tsx from_npm tsx@4.23.16
tool nx from_npm nx@24.1.1
